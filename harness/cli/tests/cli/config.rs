use crate::support::{Project, Ran};

const QUICK: &str = "run concurrent-register --variant fixed";

#[test]
fn the_nearest_file_sets_flags_with_paths_from_its_own_folder_and_arguments_win() {
    let project = Project::new();
    project.write(
        "crashloop.toml",
        "\u{feff}# ours\r\nseed = 7\r\nout = 'all'\r\n[run]\r\nout = 'runs'\r\n",
    );
    project.write("deep/down/.keep", "");
    let arguments: Vec<_> = QUICK.split(' ').collect();
    Ran::of(project.command(&arguments).current_dir(project.path("deep/down")))
        .exits(0)
        .says("seed 7");
    assert_eq!(project.json("runs/report.json")["seed"], 7);
    project.line(&format!("{QUICK} --seed 8")).exits(0).says("seed 8");
}

#[test]
fn a_mistake_is_refused_with_the_file_the_line_and_the_cause() {
    for (content, cause) in [
        ("seed = 1\nsede = 2", "crashloop.toml:2: unknown key \"sede\""),
        ("\n\n[soak]\nshards = 2", "crashloop.toml:4: unknown key \"shards\""),
        ("time = 'soon'", "crashloop.toml:1: invalid value 'soon'"),
        ("command = './manager'", "crashloop.toml:1: command: write it as a list"),
        ("seed = 1\nseed = ", "crashloop.toml:2: "),
    ] {
        let project = Project::new();
        project.write("crashloop.toml", content);
        project.line(QUICK).refuses(cause);
    }
}

#[test]
fn shards_of_a_run_merge_into_the_whole_and_a_missing_one_is_inconclusive() {
    let project = Project::new();
    for shard in 1..=3 {
        project
            .line(&format!("run concurrent-register --seed 3 --shard {shard}/3 --out {shard}"))
            .exits(0);
    }
    project.line("report 1 2 3").exits(0).says("3 of 3 variants ended as expected");
    project.line("report 1 3").exits(3).says("lacks 1 shard: 2/3");
}

#[test]
fn every_command_has_an_example_and_completions() {
    let project = Project::new();
    let (help, script) = (project.line("--help").stdout, project.line("completions bash").stdout);
    let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<_> = rows.map_while(|row| row.split_whitespace().next()).collect();
    assert!(names.len() > 6, "{help}");
    for name in names.into_iter().filter(|name| *name != "help") {
        project
            .line(&format!("{name} --help"))
            .says("Example")
            .says(&format!("  crashloop {name}"));
        assert!(script.contains(&format!("crashloop,{name})")), "{name}");
    }
}

#[test]
fn colour_can_be_forced_and_no_color_overrules_it() {
    let is_coloured = |no_color: &str| {
        let project = Project::new();
        let mut command = project.command(&["list"]);
        Ran::of(command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color))
            .stdout
            .contains('\u{1b}')
    };
    assert!(is_coloured("") && !is_coloured("1"));
}
