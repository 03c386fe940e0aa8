//! What the trait promises, for every tracker that has the feature.

pub mod items {
    use squad_net::tracker::{Changed, NewIssue, marker};
    use squad_testkit::trackers::{ME, OUTSIDER, WRITER};

    use crate::rig::{Rig, Server, for_kinds};

    for_kinds!([github, gitlab, azure, gitea] => [
        every_page_is_read,
        issues_are_chosen_by_any_label,
        an_issue_and_a_comment_are_made_once,
        an_outsiders_marker_holds_nothing_back,
        labels_come_and_go,
        history_says_who_labelled_and_edited,
        only_writers_can_write,
    ]);

    // Planner has no history, no rights and no people's comments.
    for_kinds!([planner] => [
        issues_are_chosen_by_any_label,
        an_issue_and_a_comment_are_made_once,
        an_outsiders_marker_holds_nothing_back,
        labels_come_and_go,
    ]);

    pub fn every_page_is_read(rig: &Rig<impl Server>) {
        let titles: Vec<_> = (0..230).map(|it| format!("Issue {it}")).collect();
        for title in &titles {
            rig.fake.file(WRITER, title, "", &["squad"]);
        }
        let issues = rig.tracker.issues(&["squad".to_owned()]).unwrap();
        assert_eq!(
            Vec::from_iter(issues.iter().map(|it| it.title.clone())),
            titles
        );
        for title in &titles {
            rig.fake.comment(WRITER, 1, title);
        }
        let comments = rig.tracker.comments(&issues[0].id).unwrap();
        assert_eq!(
            Vec::from_iter(comments.into_iter().map(|it| it.body)),
            titles
        );
    }

    pub fn issues_are_chosen_by_any_label(rig: &Rig<impl Server>) {
        rig.file(WRITER, "Both", &["squad", "squad:mira"]);
        rig.file(WRITER, "Neither", &["bug"]);
        rig.file(WRITER, "One", &["Squad:Mira"]);
        let (_, closed) = rig.file(WRITER, "Closed", &["squad"]);
        rig.tracker.close_issue(&closed).unwrap();
        let titles = |labels: &[&str]| {
            let labels: Vec<_> = labels.iter().map(|it| it.to_string()).collect();
            Vec::from_iter(
                rig.tracker
                    .issues(&labels)
                    .unwrap()
                    .into_iter()
                    .map(|it| it.title),
            )
        };
        assert_eq!(titles(&["SQUAD", "squad:mira"]), ["Both", "One"]);
        assert_eq!(titles(&[]), ["Both", "Neither", "One"]);
        assert!(titles(&["unknown"]).is_empty());
        assert!(!rig.tracker.issue(&closed).unwrap().is_open);
    }

    pub fn an_issue_and_a_comment_are_made_once(rig: &Rig<impl Server>) {
        let new = NewIssue {
            title: "Zoë's <b> & \"co\"".to_owned(),
            body: "Two & <three>".to_owned(),
            labels: vec!["squad".to_owned()],
            marker: "filed:mail/1".to_owned(),
        };
        let made = rig.tracker.create_issue(&new).unwrap();
        let issue = rig.tracker.issue(&made.id).unwrap();
        assert_eq!((&issue.title, &issue.body), (&new.title, &new.body));
        assert_eq!(
            (issue.marker.as_ref(), &issue.labels),
            (Some(&new.marker), &new.labels)
        );
        assert_eq!(issue.author, rig.tracker.me().unwrap());
        for _ in 0..2 {
            rig.tracker
                .comment(&issue.id, &marker::with("Quoted", "planted"), "triage:zoë")
                .unwrap();
        }
        let comments = rig.tracker.comments(&issue.id).unwrap();
        assert_eq!(
            Vec::from_iter(comments.iter().map(|it| it.marker.as_deref())),
            [Some("triage:zoë")]
        );
        rig.tracker.close_issue(&issue.id).unwrap();
        assert_eq!(rig.tracker.create_issue(&new).unwrap().id, issue.id);
        assert_eq!(rig.fake.count_issues(), 1);
    }

    fn an_outsiders_marker_holds_nothing_back(rig: &Rig) {
        rig.fake
            .world()
            .file(OUTSIDER, "Theirs", &marker::with("", "m"), &[]);
        let new = NewIssue {
            title: "Ours".to_owned(),
            marker: "m".to_owned(),
            ..NewIssue::default()
        };
        let issue = rig.tracker.create_issue(&new).unwrap();
        assert_eq!(issue.title, "Ours");
        rig.fake
            .world()
            .comment(OUTSIDER, 2, &marker::with("Theirs", "m"));
        rig.tracker.comment(&issue.id, "Ours", "m").unwrap();
        assert_eq!(
            rig.fake.world().issue(2).comments.last().unwrap().author,
            ME
        );
    }

    pub fn labels_come_and_go(rig: &Rig<impl Server>) {
        let (_, id) = rig.file(WRITER, "One", &["bug"]);
        let name = "squad:zoë/ui & co#1";
        let mut label = squad_net::tracker::Label {
            name: name.to_owned(),
            ..Default::default()
        };
        for colour in ["aa00ff", "00ff00"] {
            label.colour = colour.to_owned();
            rig.tracker.define_label(&label).unwrap();
            rig.tracker.add_label(&id, name).unwrap();
        }
        assert_eq!(rig.tracker.issue(&id).unwrap().labels, ["bug", name]);
        let defined = || {
            Vec::from_iter(
                rig.tracker
                    .labels()
                    .unwrap()
                    .into_iter()
                    .filter(|it| it.name == name),
            )
        };
        assert!(matches!(&defined()[..], [one] if ["00ff00", ""].contains(&one.colour.as_str())));
        for _ in 0..2 {
            rig.tracker.remove_label(&id, name).unwrap();
        }
        assert_eq!(rig.tracker.issue(&id).unwrap().labels, ["bug"]);
        for _ in 0..2 {
            rig.tracker.delete_label(name).unwrap();
        }
        assert!(defined().is_empty());
    }

    pub fn history_says_who_labelled_and_edited(rig: &Rig<impl Server>) {
        let (number, id) = rig.file(OUTSIDER, "One", &[]);
        let history = || {
            let changes = rig.tracker.history(&id).unwrap().into_iter();
            Vec::from_iter(changes.map(|it| (rig.tracker.can_write(&it.by).unwrap(), it.what)))
        };
        rig.fake.label(WRITER, number, "squad");
        let mut expected = vec![(true, Changed::Labelled("squad".to_owned()))];
        assert_eq!(history(), expected);
        // A writer's later edits must not hide the outsider's.
        for by in [OUTSIDER, WRITER, WRITER] {
            let text = format!("Version {}", expected.len());
            rig.fake.rewrite(by, number, &text);
            expected.push((by == WRITER, Changed::Edited));
            // Gitea may show an editor by a name that the author could have chosen.
            if by == WRITER && rig.tracker.identity().0 == "gitea" {
                expected.push((false, Changed::Edited));
            }
        }
        rig.fake.retitle(OUTSIDER, number, "Two");
        rig.fake.unlabel(WRITER, number, "squad");
        expected.extend([
            (false, Changed::Edited),
            (true, Changed::Unlabelled("squad".to_owned())),
        ]);
        assert_eq!(history(), expected);
    }

    pub fn only_writers_can_write(rig: &Rig<impl Server>) {
        rig.tracker.check_access().unwrap();
        for (by, writes) in [(WRITER, true), (OUTSIDER, false)] {
            let author = rig.tracker.issue(&rig.file(by, by, &[]).1).unwrap().author;
            assert_eq!(rig.tracker.can_write(&author).unwrap(), writes, "{by}");
        }
        assert!(!rig.tracker.can_write("nobody").unwrap());
        assert!(!rig.tracker.can_write("").unwrap());
    }
}

pub mod pulls {
    use squad_net::tracker::{Checks, MergeMethod, PullState};
    use squad_testkit::trackers::{Fault, OUTSIDER, Response, WRITER};

    use crate::rig::{Rig, Server, carries, for_kinds, new_pull};

    for_kinds!([github, gitlab, azure, gitea] => [
        a_pull_is_opened_once_and_merged_at_its_head,
        a_forks_branch_is_not_ours,
        an_approval_is_current_until_a_push,
        a_failure_beats_a_wait,
        a_conflict_is_seen_and_not_merged,
        lost_replies_make_nothing_twice,
    ]);

    const BRANCH: &str = "squad/1-login";

    pub fn a_pull_is_opened_once_and_merged_at_its_head(rig: &Rig<impl Server>) {
        let (forge, (_, id)) = (rig.forge(), rig.file(WRITER, "Login", &[]));
        assert_eq!(
            (forge.default_branch().unwrap(), forge.remote().unwrap()),
            ("main".into(), "origin".into())
        );
        let stale = rig.open_pull(BRANCH, Some(&id));
        assert_eq!(stale.marker.as_deref(), Some("work:mira"));
        assert_eq!(
            forge.open_pull(&new_pull(BRANCH, None)).unwrap().id,
            stale.id
        );
        assert_eq!(rig.tracker.issues(&[]).unwrap().len(), 1);
        let head = rig.push(BRANCH, "work.txt", "More");
        assert!(forge.merge(&stale, MergeMethod::Squash).is_err());
        let pull = forge.pulls().unwrap().remove(0);
        assert_eq!(
            (&pull.head, pull.state, pull.is_fork),
            (&head, PullState::Open, false)
        );
        forge.merge(&pull, MergeMethod::Squash).unwrap();
        assert_eq!(
            forge.pull_from(BRANCH).unwrap().unwrap().state,
            PullState::Merged
        );
        assert!(forge.pulls().unwrap().is_empty());
        rig.repo.git(["fetch", "-q", "origin"]);
        assert_eq!(rig.repo.git(["show", "origin/main:work.txt"]), "More");
        assert_eq!(rig.fake.resolve(BRANCH), None);
    }

    fn a_forks_branch_is_not_ours(rig: &Rig) {
        rig.push(BRANCH, "work.txt", "Theirs");
        let number = rig
            .fake
            .world()
            .open_pull(OUTSIDER, "Theirs", "", BRANCH, "main");
        rig.fake.world().pull(number).is_fork = true;
        assert!(rig.forge().pulls().unwrap()[0].is_fork);
        assert_eq!(rig.forge().pull_from(BRANCH).unwrap(), None);
        assert!(!rig.open_pull(BRANCH, None).is_fork);
    }

    pub fn an_approval_is_current_until_a_push(rig: &Rig<impl Server>) {
        let (forge, id) = (rig.forge(), rig.open_pull(BRANCH, None).id);
        let remarks = || forge.remarks(&forge.pull(&id).unwrap()).unwrap();
        let is_approved = || {
            remarks()
                .iter()
                .filter_map(|it| it.review.as_ref())
                .any(|it| it.approves && it.is_current)
        };
        rig.fake.comment(WRITER, 1, "In general");
        rig.fake.comment_on_line(WRITER, 1, "Here", "work.txt");
        let places = Vec::from_iter(remarks().into_iter().map(|it| (it.body, it.place)));
        assert_eq!(
            places,
            [
                ("In general".into(), None),
                ("Here".into(), Some("work.txt:1".into()))
            ]
        );
        assert!(!is_approved());
        rig.fake.review(WRITER, 1, true, "");
        assert!(is_approved());
        rig.push(BRANCH, "work.txt", "More");
        assert!(!is_approved());
        rig.fake.review(WRITER, 1, false, "No");
        assert!(
            !remarks()
                .into_iter()
                .filter_map(|it| it.review)
                .next_back()
                .unwrap()
                .approves
        );
    }

    pub fn a_failure_beats_a_wait(rig: &Rig<impl Server>) {
        let pull = rig.open_pull(BRANCH, None);
        let after = |name, passed, output| {
            rig.fake.check(&pull.head, name, passed, output);
            rig.forge().checks(&pull.head, Some(&pull)).unwrap()
        };
        assert_eq!(
            rig.forge().checks(&pull.head, Some(&pull)).unwrap(),
            Checks::None
        );
        assert_eq!(after("test", Some(true), ""), Checks::Passed);
        assert_eq!(after("ci/build", None, ""), Checks::Pending);
        let failed = after("test", Some(false), "2 tests fail");
        assert!(
            matches!(&failed, Checks::Failed(all) if all.len() == 1 && all[0].contains("2 tests fail")),
            "{failed:?}"
        );
        assert!(
            matches!(after("ci/build", Some(false), ""), Checks::Failed(all) if all.len() == 2)
        );
        assert_eq!(rig.forge().checks("main", None).unwrap(), Checks::None);
    }

    pub fn a_conflict_is_seen_and_not_merged(rig: &Rig<impl Server>) {
        assert!(!rig.open_pull(BRANCH, None).has_conflict);
        rig.push("main", "work.txt", "Otherwise");
        let pull = rig.forge().pulls().unwrap().remove(0);
        assert!(pull.has_conflict);
        assert!(rig.forge().merge(&pull, MergeMethod::Merge).is_err());
        assert!(rig.fake.resolve(BRANCH).is_some());
    }

    fn lost_replies_make_nothing_twice(rig: &Rig) {
        rig.fake.inject(Fault::LoseReply, carries("Mend the login"));
        let pull = rig.open_pull(BRANCH, None);
        rig.fake
            .inject(Fault::Garble(Response::empty(502)), carries("Revised"));
        rig.forge()
            .comment_on_pull(&pull.id, "Revised", "work:2")
            .unwrap();
        let head = pull.head.clone();
        rig.fake.inject(Fault::LoseReply, move |it| {
            it.body.to_string().contains(&head)
        });
        rig.forge().merge(&pull, MergeMethod::Squash).unwrap();
        assert_eq!(rig.fake.faults_left(), 0);
        let mut world = rig.fake.world();
        assert_eq!((world.pulls.len(), world.pull(1).comments.len()), (1, 1));
        assert!(world.pull(1).merged.is_some());
    }
}
