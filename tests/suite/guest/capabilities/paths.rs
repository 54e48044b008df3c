//! Programs find their files, and lose none.

use crate::harness::{Front, Server, Site, assert_has, assert_lacks, guests};
use crate::suite::guest::kinds::modules::{KINDS, args, shells};
use serde_json::json;
use std::os::unix::fs::{PermissionsExt, symlink};

fn with_project(more: &str) -> Site {
    let site = shells(&format!("fs = [{{ host = 'project', guest = '/home/project', write = true }}]\n{more}"));
    site.write("project/file", "text");
    site
}

#[tokio::test]
async fn the_folders_above_a_grant_show_only_the_way_to_it() {
    let site = with_project("workdir = '/home/project'");
    site.write("toolcell.toml", site.read("toolcell.toml").replace("components.component", "components.gopher"));
    site.tool("gopher", guests::built("gopher"));
    let server = site.stdio().await;
    for (tool, line, listed) in
        [("module", "list ..", "project/\n"), ("gopher", "list ..", "project\n"), ("gopher", "list /", "home\n")]
    {
        assert_eq!(server.call(tool, args(line)).await.text(), listed, "{tool}: {line}");
    }
}

#[tokio::test]
async fn a_folder_that_is_made_anew_or_relinked_is_the_new_one_at_the_next_call() {
    let site = with_project("");
    let server = site.stdio().await;
    for kind in KINDS {
        server.call(kind, args("cat /home/project/file")).await.text();
        std::fs::rename(site.path("project"), site.path(&format!("old-{kind}"))).unwrap();
        site.write(&format!("new-{kind}/file"), kind);
        symlink(format!("new-{kind}"), site.path("project")).unwrap();
        assert_eq!(server.call(kind, args("cat /home/project/file")).await.text(), kind);
    }
}

#[tokio::test]
async fn pwd_is_where_toolcell_was_started_and_never_the_root() {
    let site = Site::with(&["probe"]).env("PWD", "/stale").config("components.probe.fs = [{ host = '${PWD}' }]");
    site.write("file", "text");
    assert_eq!(site.stdio().await.call("probe_read", json!({ "path": site.path("file") })).await.text(), "text");
    let mut command = crate::harness::program("env");
    command.current_dir("/").args(site.command_line());
    let server = Server::start(command, Front::Stdio).await;
    assert_has(server.call("probe_read", json!({ "path": "/etc/hostname" })).await.error(-32602), "`${PWD}` is /");
}

#[tokio::test]
async fn every_guest_has_a_tmp_of_its_own_unless_one_is_granted() {
    let site = Site::with(&["probe"])
        .config("components.probe.keep = false\ncomponents.kept.keep = '1h'\ncomponents.granted.fs = [{ host = 'in', guest = '/tmp' }]");
    ["kept", "granted"].iter().for_each(|name| site.tool(name, guests::built("probe")));
    site.write("in/a", "the operator's");
    let server = site.stdio().await;
    let read = async |name: &str| server.call(&format!("{name}_read"), json!({ "path": "/tmp/a" })).await;
    for name in ["probe", "kept"] {
        server.call(&format!("{name}_change"), json!({ "how": "write", "path": "/tmp/a", "to": name })).await.text();
    }
    read("probe").await.tool_error();
    assert_eq!([read("kept").await.text(), read("granted").await.text()], ["kept", "the operator's"]);
}

#[tokio::test]
async fn a_file_that_is_replaced_by_a_rename_keeps_its_mode() {
    let site = with_project("workdir = '/home/project'");
    let (server, file) = (site.stdio().await, site.path("project/file"));
    for (kind, mode) in KINDS.into_iter().zip([0o600, 0o755]) {
        std::fs::set_permissions(&file, std::fs::Permissions::from_mode(mode)).unwrap();
        for line in [&format!("write draft {kind}"), "rename draft file"] {
            server.call(kind, args(line)).await.text();
        }
        assert_eq!(
            (site.read("project/file"), file.metadata().unwrap().permissions().mode() & 0o777),
            (kind.into(), mode)
        );
    }
}

#[tokio::test]
async fn links_work_as_long_as_they_cannot_lead_out() {
    for kind in KINDS {
        let site = with_project("workdir = '/home/project'");
        site.write("project/a/b/other", "");
        symlink(site.path("project/file"), site.path("project/absolute")).unwrap();
        symlink("../../file", site.path("project/a/b/up")).unwrap();
        let server = site.stdio().await;
        for line in ["symlink file soft", "link file hard", "rename a c"] {
            server.call(kind, args(line)).await.text();
        }
        for link in ["soft", "hard", "absolute", "c/b/up"] {
            assert_eq!(server.call(kind, args(&format!("cat {link}"))).await.text(), "text", "{link}");
        }
        for line in ["symlink ../file c/new", "symlink /etc new", "rename c/b/up up", "rename c/b b", "link c/b/up up"]
        {
            server.call(kind, args(line)).await.tool_error();
        }
    }
}

#[tokio::test]
async fn a_name_that_the_caller_collects_reaches_no_grant_by_a_link_or_from_the_root() {
    let site = shells(
        "fs = [{ host = 'project', guest = '/project', write = true }, { host = 'data', guest = '/data', write = true }]\n\
         workdir = '/project'",
    );
    ["project/file", "data/file"].iter().for_each(|file| site.write(file, "text"));
    symlink("file", site.path("project/link")).unwrap();
    let server = site.stdio().await;
    for (kind, name) in KINDS.into_iter().flat_map(|kind| [(kind, "link"), (kind, "data/file")]) {
        let reply = server.call(kind, json!({ "args": ["write", name, "lost"], "collect": [name] })).await;
        assert_has(reply, "is sent or collected");
    }
    assert_eq!([site.read("project/file"), site.read("data/file")], ["text", "text"]);
}

#[tokio::test]
async fn a_file_that_may_have_been_meant_for_a_tmp_in_the_working_folder_is_named() {
    let site = with_project("workdir = '/home/project'");
    let server = site.stdio().await;
    for kind in KINDS {
        assert_has(server.call(kind, args("write tmp/out x")).await, "left `/tmp/out` in its private /tmp");
    }
}

#[tokio::test]
async fn a_failed_call_names_the_ungranted_path_that_it_missed_but_no_device() {
    let site = shells("");
    let server = site.stdio().await;
    for kind in KINDS {
        assert_has(server.call(kind, args("cat /data/file")).await.tool_error(), "is in no granted folder");
        for line in ["cat /dev/urandom", "cat dev/urandom"] {
            assert_lacks(server.call(kind, args(line)).await.tool_error(), "toolcell denied");
        }
    }
}
