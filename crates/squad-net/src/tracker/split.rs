//! Work items in one place, and pull requests in another.

use squad_core::Result;

use super::*;

/// Comes before the name of a forge's account, so that nobody gets a namesake's rights.
const ON_FORGE: &str = "forge:";

pub(super) struct Split {
    items: Box<dyn Tracker>,
    /// The forge, and whether it knows the work items by their ids. Issues work without one.
    code: Result<(Box<dyn Tracker>, bool)>,
}

impl Split {
    pub fn new(items: Box<dyn Tracker>, code: Result<(Box<dyn Tracker>, bool)>) -> Self {
        Self { items, code }
    }

    fn code(&self) -> Result<&dyn Tracker> {
        Ok(self.code.as_ref().map_err(Clone::clone)?.0.as_ref())
    }

    fn pulls_side(&self) -> Result<&dyn Forge> {
        self.code()?.forge()
    }
}

fn from_forge(mut pull: Pull) -> Pull {
    pull.author.insert_str(0, ON_FORGE);
    pull
}

/// Writes methods that only pass the call on.
macro_rules! pass_on {
    ($this:ident => $target:expr; $(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(fn $name(&$this, $($argument: $type),*) -> $result {
            $target.$name($($argument),*)
        })*
    };
}

impl Tracker for Split {
    pass_on! { self => self.items;
        fn identity() -> (&'static str, String);
        fn me() -> Result<String>;
        fn issues(labels: &[String]) -> Result<Vec<Issue>>;
        fn issue(id: &str) -> Result<Issue>;
        fn history(id: &str) -> Result<Vec<Change>>;
        fn comments(id: &str) -> Result<Vec<Comment>>;
        fn create_issue(issue: &NewIssue) -> Result<Issue>;
        fn comment(id: &str, text: &str, marker: &str) -> Result<()>;
        fn add_label(id: &str, label: &str) -> Result<()>;
        fn remove_label(id: &str, label: &str) -> Result<()>;
        fn close_issue(id: &str) -> Result<()>;
        fn labels() -> Result<Vec<Label>>;
        fn defines_labels() -> bool;
        fn define_label(label: &Label) -> Result<()>;
        fn delete_label(name: &str) -> Result<()>;
        fn assign_copilot(id: &str, base: &str) -> Result<()>;
        fn move_card(board: &ProjectBoard, id: &str, status: &str) -> Result<()>;
        fn discuss(title: &str, text: &str, marker: &str) -> Result<String>;
    }

    fn start_workflow(&self, file: &str, inputs: &[(&str, &str)]) -> Result<()> {
        self.code()?.start_workflow(file, inputs)
    }

    fn check_access(&self) -> Result<()> {
        self.items.check_access()?;
        // A missing forge is reported to whoever asks for it.
        self.code().map_or(Ok(()), Tracker::check_access)
    }

    fn can_write(&self, user: &str) -> Result<bool> {
        match user.strip_prefix(ON_FORGE) {
            Some("") => Ok(false),
            Some(user) => self.code()?.can_write(user),
            None => self.items.can_write(user),
        }
    }

    fn quota(&self) -> Option<Quota> {
        let quotas = [
            self.items.quota(),
            self.code().ok().and_then(Tracker::quota),
        ];
        quotas
            .into_iter()
            .flatten()
            .min_by_key(|quota| quota.remaining)
    }

    fn forge(&self) -> Result<&dyn Forge> {
        self.pulls_side().and(Ok(self))
    }
}

impl Forge for Split {
    pass_on! { self => self.pulls_side()?;
        fn default_branch() -> Result<String>;
        fn remote() -> Result<String>;
        fn comment_on_pull(id: &str, text: &str, marker: &str) -> Result<()>;
        fn checks(commit: &str, pull: Option<&Pull>) -> Result<Checks>;
        fn merge(pull: &Pull, method: MergeMethod) -> Result<()>;
    }

    fn git_settings(&self) -> Vec<(String, String)> {
        self.pulls_side()
            .map(Forge::git_settings)
            .unwrap_or_default()
    }

    fn pulls(&self) -> Result<Vec<Pull>> {
        Ok(self
            .pulls_side()?
            .pulls()?
            .into_iter()
            .map(from_forge)
            .collect())
    }

    fn pull(&self, id: &str) -> Result<Pull> {
        self.pulls_side()?.pull(id).map(from_forge)
    }

    fn pull_from(&self, branch: &str) -> Result<Option<Pull>> {
        Ok(self.pulls_side()?.pull_from(branch)?.map(from_forge))
    }

    fn open_pull(&self, pull: &NewPull) -> Result<Pull> {
        let mut pull = pull.clone();
        // The forge would close its own issue of that number.
        if let Some(id) = pull.closes.take_if(|_| !matches!(self.code, Ok((_, true)))) {
            pull.body += &format!("\n\nFor {}", self.items.issue(&id)?.url);
        }
        self.pulls_side()?.open_pull(&pull).map(from_forge)
    }

    fn remarks(&self, pull: &Pull) -> Result<Vec<Comment>> {
        let mut remarks = self.pulls_side()?.remarks(pull)?;
        for remark in &mut remarks {
            remark.author.insert_str(0, ON_FORGE);
        }
        Ok(remarks)
    }
}
