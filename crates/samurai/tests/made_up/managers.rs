use serde_json::{Value, json};
use xtop_plugin_samurai::actions::{PROCESS_INFO, PROCESS_KILL};

use crate::stage::*;

const ID: &str = "2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae";

fn manager_of_group(path: &str) -> Value {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/bin/app"]).cgroups = cgroup(&path.replace("ID", ID));
    ask(&mut samurai, PROCESS_INFO, "50")["managed_by"].take()
}

#[test]
fn a_group_names_its_unit_or_container_and_the_command_that_stops_it() {
    let pod =
        "/kubepods.slice/kubepods-pod3f9a1c7e_5b2d_4f60_81a3_c5e79b0d2f4a.slice/crio-ID.scope";
    for (path, kind, name, stop) in [
        (
            "/system.slice/web.service/worker",
            "systemd",
            "web.service",
            Some("systemctl stop web.service"),
        ),
        (
            "/user.slice/user@1.service/app.slice/a.service",
            "systemd",
            "a.service",
            Some("systemctl --user stop a.service"),
        ),
        (
            "/system.slice/-a;b $(c).service",
            "systemd",
            "-a;b $(c).service",
            Some("systemctl stop -- '-a;b $(c).service'"),
        ),
        ("/system.slice/docker-ID.scope", "docker", &ID[..12], Some("docker stop 2c26b46b68ff")),
        ("/docker/ID", "docker", &ID[..12], Some("docker stop 2c26b46b68ff")),
        (
            "/machine.slice/libpod-ID.scope/container",
            "podman",
            &ID[..12],
            Some("podman stop 2c26b46b68ff"),
        ),
        ("/lxc.payload.db/system.slice/a.service", "lxc", "db", Some("lxc-stop -n db")),
        (pod, "kubernetes", "pod 3f9a1c7e-5b2d-4f60-81a3-c5e79b0d2f4a", None),
    ] {
        let manager = manager_of_group(path);
        assert_eq!(
            json!([manager["kind"], manager["name"], manager["stop_command"]]),
            json!([kind, name, stop])
        );
    }
    for unmanaged in ["/", "/init.scope", "/user.slice/user-1.slice/session-3.scope"] {
        assert_eq!(manager_of_group(unmanaged), Value::Null);
    }
}

#[test]
fn an_ancestor_is_a_supervisor_by_its_name_or_its_script() {
    for (parent, child, kind) in [
        (&["/usr/bin/python3", "/usr/bin/supervisord"][..], "/bin/app", json!("supervisord")),
        (&["PM2 v5.3.0: God"], "/bin/node", json!("pm2")),
        (&["runsv", "web"], "/bin/app", json!("runit")),
        (&["s6-supervise", "web"], "/bin/app", json!("s6")),
        (&["/usr/sbin/crond"], "/bin/app", json!("cron")),
        (&["/usr/sbin/php-fpm8.2"], "/usr/sbin/php-fpm8.2", json!("master")),
        (&["/usr/bin/crontab"], "/bin/vim", Value::Null),
        (&["/usr/sbin/nginx"], "/bin/app", Value::Null),
    ] {
        let mut samurai = samurai();
        samurai.machine().add(40, parent);
        samurai.machine().add(50, &[child]).ppid = Some(40);
        assert_eq!(ask(&mut samurai, PROCESS_INFO, "50")["managed_by"]["kind"], kind, "{parent:?}");
    }
}

#[test]
fn a_kill_says_who_will_restart_the_process_later() {
    let mut samurai = samurai();
    let service = samurai.machine().add(50, &["/bin/app"]);
    (service.ppid, service.cgroups) = (Some(1), cgroup("/system.slice/web.service"));
    assert_eq!(
        ask(&mut samurai, PROCESS_KILL, "50")["outcome"],
        "It exited. It is not back yet, but web.service will restart it, if the unit sets Restart=. \
         To stop it for good, run: systemctl stop web.service"
    );
}
