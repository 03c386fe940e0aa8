// Types for squad.config.ts, written by `squad build`. The builders are part of the `squad`
// binary, so there is no package to install.

declare module "@bradygaster/squad-sdk" {
  type Texts = readonly string[];
  export type ReasoningEffort = "low" | "medium" | "high" | "xhigh" | "max";
  export type ContextTier = "default" | "long_context";
  export type ModelPreference = string | { preferred: string; rationale?: string; fallback?: string };

  /** Token limits for `squad run` and everything built on it. */
  export interface BudgetDefinition {
    perAgentSpawn?: number;
    perSession?: number;
    /** The share of `perSession`, from 0 to 1, at which a run warns. */
    warnAt?: number;
  }

  export interface TeamDefinition {
    name: string;
    description?: string;
    /** Markdown that every member reads before every task. */
    projectContext?: string;
    members?: Texts;
  }

  export interface DefaultsDefinition {
    model?: ModelPreference;
    reasoningEffort?: ReasoningEffort;
    contextTier?: ContextTier;
    budget?: BudgetDefinition;
  }

  export interface RoleOptions extends DefaultsDefinition {
    name: string;
    /** The member's folder, where the name does not give it. */
    id?: string;
    status?: "active" | "inactive" | "retired";
    description?: string;
    /** Instructions to add to the role's charter, or the path of a whole charter. */
    charter?: string;
    tools?: Texts;
    capabilities?: readonly { name: string; level?: "expert" | "proficient" | "basic" }[];
    expertise?: Texts;
    style?: string;
    vibe?: string;
    voice?: string;
    extraOwnership?: Texts;
    extraApproach?: Texts;
    boundaries?: { handles?: string; doesNotHandle?: string };
  }

  export interface AgentDefinition extends RoleOptions {
    role: string;
    human?: boolean;
    /** The whole of charter.md, byte for byte. */
    charterMarkdown?: string;
  }

  export interface RoutingRule {
    /** Words or path globs, with `|` between. A regular expression is read for its words. */
    pattern?: string | RegExp;
    workType?: string;
    paths?: Texts;
    /** The owner, then backups. */
    agents: Texts;
    description?: string;
    examples?: string | Texts;
    /** Lower numbers come first. */
    priority?: number;
    tier?: "direct" | "lightweight" | "standard" | "full";
  }

  export interface RoutingDefinition {
    rules: readonly RoutingRule[];
    defaultAgent?: string;
    fallback?: "ask" | "default-agent" | "coordinator";
  }

  export interface CeremonyDefinition {
    name: string;
    /** `manual`, or the condition on which it is held. */
    trigger?: string;
    schedule?: string;
    facilitator?: string;
    participants?: Texts;
    agenda?: string | Texts;
    hooks?: Texts;
  }

  export interface HooksDefinition {
    mode?: "enforce" | "advisory" | "off";
    allowedWritePaths?: Texts;
    blockedCommands?: Texts;
    reviewerLockout?: boolean;
    maxAskUser?: number;
    scrubPii?: boolean;
  }

  export interface CastingDefinition {
    allowlistUniverses?: Texts;
    overflowStrategy?: "reject" | "generic" | "rotate";
    capacity?: Record<string, number>;
  }

  export interface TelemetryDefinition {
    enabled?: boolean;
    endpoint?: string;
    serviceName?: string;
    sampleRate?: number;
    aspireDefaults?: boolean;
  }

  export interface SkillDefinition {
    name: string;
    description: string;
    content: string;
    domain?: string;
    confidence?: "low" | "medium" | "high";
    source?: string;
    tools?: readonly { name: string; description: string; when: string }[];
  }

  export interface SquadSDKConfig {
    version?: string | number;
    team: TeamDefinition;
    agents: readonly AgentDefinition[];
    defaults?: DefaultsDefinition;
    routing?: RoutingDefinition;
    ceremonies?: readonly CeremonyDefinition[];
    hooks?: HooksDefinition;
    casting?: CastingDefinition;
    telemetry?: TelemetryDefinition;
    skills?: readonly SkillDefinition[];
  }

  export function defineSquad(config: SquadSDKConfig): SquadSDKConfig;
  export function defineConfig(config: SquadSDKConfig): SquadSDKConfig;
  export function defineTeam(team: TeamDefinition): TeamDefinition;
  export function defineAgent(agent: AgentDefinition): AgentDefinition;
  export function defineDefaults(defaults: DefaultsDefinition): DefaultsDefinition;
  export function defineBudget(budget: BudgetDefinition): BudgetDefinition;
  export function defineRouting(routing: RoutingDefinition): RoutingDefinition;
  export function defineCeremony(ceremony: CeremonyDefinition): CeremonyDefinition;
  export function defineHooks(hooks: HooksDefinition): HooksDefinition;
  export function defineCasting(casting: CastingDefinition): CastingDefinition;
  export function defineTelemetry(telemetry: TelemetryDefinition): TelemetryDefinition;
  export function defineSkill(skill: SkillDefinition): SkillDefinition;
  /** An agent in one of the roles that `squad roles` lists. */
  export function useRole(id: string, options: RoleOptions): AgentDefinition;
}

declare module "@squad/sdk" {
  export * from "@bradygaster/squad-sdk";
}
