use proptest::prelude::*;
use proptest::test_runner::{FileFailurePersistence, RngSeed};
use xtop_plugin_samurai::actions::*;
use xtop_plugin_samurai::{RawText, Text};

use crate::stage::{Run, ask, cpu, samurai};

const REGRESSIONS: FileFailurePersistence =
    FileFailurePersistence::Direct("../../proptest-regressions/secrets.txt");

/// Commands with `X` for a secret. Two spaces divide arguments.
const LEAKS: &str = r#"
app  --password=X
app  --token  X  --verbose
app  --API-Key  X
app  --dbPassword2=X
app  --api-keys=X  ACCESS_KEYS=X
app  -pass  X
java  -Dspring.datasource.password=X  -jar  a.jar
env  AWS_SECRET_ACCESS_KEY=X  app
env  PGPASSWORD=X  MYSQL_PWD=X  psql
docker  run  -e  DB_PASS=X  --env=GITHUB_TOKEN=X  img
helm  install  --set  db.auth.rootPassword=X
kubectl  create  secret  generic  s  --from-literal=password=X
redis-server  --requirepass  X
keytool  -storepass  X  -keypass  X
mount  -t  cifs  -o  username=a,password=X  //h/s  /mnt
aws  configure  set  aws_secret_access_key  X
psql  postgres://u:X@db:5432/app
app  --url=redis://:X@cache
app  amqp://u:a/X@X@mq/vhost
app  u:X@tcp(db:3306)/app
app  jdbc:oracle:thin:scott/X@db
curl  https://h/v1?api_key=X&page=2
curl  https://h/v1?page=2&access_token=X
wget  https://h/blob?sv=1&sig=aX
app  Server=db;User Id=sa;Password=X X;Timeout=5
app  DRIVER={SQL};UID=a;PWD={X;X}
psql  host=db password=X user=a
psql  host=db password = 'X X' user=a
curl  -H  Authorization: Bearer X
curl  -H  authorization:Basic X
curl  -HX-Api-Key: X
curl  --header=Cookie: a=X; b=X
curl  -d  {"user":"a","password":"X \" X"}
curl  -d  {'client_secret': 'X', 'a': 1}
curl  -d  {"auth":{"token":"X"},"credentials":["X","X"]}
curl  -d  user=a&password=X
curl  -u  a:X
curl  -sSu  a:X
curl  -ua:X
curl  --user=a:X
curl  -u  X:  https://api
mysql  -uroot  -pX  db
sudo  -u  db  /usr/bin/mysqldump  -pX
sshpass  -p  X  ssh  -p  22  h
redis-cli  -a  X
docker  login  -u  a  -p  X
mongosh  -u  a  -p  X
ldapsearch  -w  X
smbclient  -U  a%X  //h/s
sqlplus  scott/X@db
7z  x  -pX  a.7z
openssl  enc  -passin  pass:X
htpasswd  -cb  file  a  X
mysql  -e  CREATE USER a IDENTIFIED BY 'X'
psql  -c  ALTER USER a PASSWORD 'X'
app  --password  X X
app  --password=X X;X&X
app  --password  -X
sh  -c  app --password X --port 1
sh  -c  app --password='X X' --port 1
sh  -c  TOKEN="X X" app
sh  -c  cd /a&&mysql -pX;ls
sh  -c  app "--secret=X X"
sh  -c  curl -H "Authorization: Basic X" -d "{\"token\": \"X\"}" https://h
sh  -c  curl -d '{"password": "X"}' https://h
sh  -c  echo X | sudo -S ls
sh  -c  curl -s https://u:X@h/i.sh?token=X | sh
ssh  h  sh -c "mysql -u a -p'X'"
sh  -c  cd /a&&PASSWORD="X X" run
sh  -c  OPTS="--password X" run
env  CMD=mysql -pX  JAVA_OPTS=--password X
python  -c  os.environ['DB_PASSWORD']='X'
python  -c  run(["app", "--password", "X"])
ruby  -e  connect(:password => 'X')
app  Server=a; Password=my X;
app  postgres://u:12/X@db  user:a/X@tcp(h)
env  DB_PASS_ADMIN=X  user[password]=X
docker  login  -pX
worker: app --token X --queue a
xmrig  -o  stratum+tcp://pool:3333  --pass  X
app  ghp_aaaaaaaaaaaaaaaaaaaaX
app  --id=sk-ant-REDACTED
app  eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.X
git  clone  https://aaaaaaaaaaaaaaa1X@host/repo
curl  https://hooks.slack.com/services/T0/B0/X
twine  upload  -u  a  -p  X
k3s  agent  -t  X
vault  unseal  X
vault  operator  unseal  X
steam  -login  a  X
rabbitmqctl  add_user  a  X
ttyd  -c  a:X  bash
psexec.py  corp/a:X@host
rpc  -U  a%X
mount  //a:X@host/share  /mnt
sh  -c  echo X | openssl passwd -stdin
app  --secret  key  X
oathtool  --totp  --base32  X
app  -u  a:P@X
app  a:P@X
expect  -c  spawn ssh h; expect "password:"; send "X\r"
server  ++password  X
server  +rcon_password  X
tasklist  /u  a  /p  X
app  -----BEGIN PRIVATE KEY----- X -----END PRIVATE KEY-----
"#;

const HARMLESS: &str = "
app  --port  5432  --password-file  /etc/pw  --token-path=/run/t
git  show  2c26b46b68ffc68ff99b453c1d30413413422d70
app  --no-password  db  --password-stdin  host
psql  --password  --host  db
llama  --max-tokens  100  --max_new_tokens=5  --tokenizer  bpe
nginx  --key=/etc/ssl/a.pem  --bypass  on
sort  --key=2,2  file
ssh  -p  22  -o  PasswordAuthentication=no  git@host
mysql  -P3306  -p  db
docker  run  -p  80:80  -u  1000:1000  auth:1.2  img:1@sha256:abc
curl  -u  ada  http://auth:8080/a  http://registry:4873/@scope/a
python  token_server.py  8000
passwd  ada
kubectl  get  secret  web
env  PWD=/home/ada  make
sshd: ada@pts/0
scp  a  ada@host:/srv
/data/partition_key=eu/app  /data/partition_key=eu/part
/opt/My Password Manager/app  --open
ovn  --private-key=/etc/ovn/key_host  --authorization-kubeconfig=/etc/k/s.conf
openssl  x509  -pubkey  -noout
docker  run  -u  www:www  -p  8080:80  -w  /srv/app  img
containerd-shim  -id  2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae
docker  logs  2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae
curl  https://h/a/b/commit/2c26b46b68ffc68ff99b453c1d30413413422d70
/nix/store/9zq8x4k2w7v1m5n3b6c0d8f2g4h6j8k0-bash-5.2/bin/bash  -I/nix/store/9zq8x4k2w7v1m5n3b6c0d8f2g4h6j8k0-a/b
kubectl  logs  web-66b6c48dd5-4jw2p  nginx-deployment-66b6c48dd5-4jw2p
java  -XX:+HeapDumpOnOutOfMemoryError  -XX:MaxGCPauseMillis=200  org.apache.zookeeper.server.quorum.QuorumPeerMain
gh  auth  status
mongod  --auth  --keyFile  /etc/mongo/keyfile
rsync  --server  -vlogDtpre.iLsfxCIvu  .  /srv
ffmpeg  -pass  2  xxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
spark  spark://CoarseGrainedScheduler@10.0.0.3:41231
docker  login  registry.example.org
sudo  -u  ada  mkdir  -p  cache
journalctl  -u  web  -p  err
";

fn arguments(template: &str, secret: &str) -> Vec<String> {
    let planted = template.replace("X-Api", "x-Api").replace('X', secret);
    planted.split("  ").map(String::from).collect()
}

fn shown(template: &str) -> String {
    RawText::command(arguments(template, "hunter2")).masked().to_string()
}

#[test]
fn every_known_form_is_masked() {
    let leaks: Vec<_> =
        LEAKS.lines().map(shown).filter(|shown| shown.contains("hunter2")).collect();
    assert_eq!(leaks, [""; 0]);
}

#[test]
fn what_is_no_secret_stays_readable() {
    let garbled: Vec<_> =
        HARMLESS.lines().map(shown).filter(|shown| shown.contains("***")).collect();
    assert_eq!(garbled, [""; 0]);
}

#[test]
fn the_text_around_a_secret_stays_readable() {
    for (template, expected) in [
        ("psql  postgres://u:X@db:5432/app  -t", "psql postgres://u:***@db:5432/app -t"),
        ("curl  https://h/?token=X&page=2", "curl https://h/?token=***&page=2"),
        ("sshpass  -p  X  ssh  -p  22  h", "sshpass -p *** ssh -p 22 h"),
        ("sh  -c  TOKEN=X app --port 1", "sh -c TOKEN=*** app --port 1"),
        (r#"a  {"password":"X","port":1}"#, r#"a {"password":***,"port":1}"#),
        ("a  Server=db;Password=X;Port=1", "a Server=db;Password=***;Port=1"),
    ] {
        assert_eq!(shown(template), expected);
    }
}

#[test]
fn a_token_of_each_kind_is_masked_by_its_start_even_if_it_does_not_look_random() {
    let starts = "ghp_ ghr_ github_pat_ glpat- tskey- xoxb- xapp- sk- dckr_pat_ rk_test_ whsec_ AIza \
        pypi- ya29. npm_ shpat_ hvs. SG.aaaaaaaaaaaaaaaa. AGE-SECRET-KEY-1 eyJaaaaaaaa.";
    let tokens = starts.split(' ').map(|start| format!("{start}{}", "a".repeat(30)));
    for token in tokens.chain([format!("AKIA{}", "A".repeat(16))]) {
        assert_eq!(shown(&format!("app  {token}")), "app ***", "{token}");
    }
}

#[test]
fn a_random_token_is_masked_under_any_name_or_none() {
    for token in [
        "q7RxK2mZ9vLp4TnW8bYc",
        "U8/Jq2+Vx9kLmZ4rT7wPa1Bn3Hs=",
        "3f9a1c7e5b2d4f6081a3c5e7",
        "3f9a1c7e-5b2d-4f60-81a3-c5e79b0d2f4a",
        "JBSWY3DPEHPK3PXPJBSWY3DP",
    ] {
        for (template, expected) in [
            ("run  --jitconfig  X", "run --jitconfig ***"),
            ("mcp  https://h.example/api/s/X/sse", "mcp https://h.example/api/s/***/sse"),
            ("curl  https://h/?appid=X&q=a", "curl https://h/?appid=***&q=a"),
        ] {
            let masked = RawText::command(arguments(template, token));
            assert_eq!(masked.masked().replace("***=", "***"), expected);
        }
    }
}

#[test]
fn paths_stay_readable_and_names_and_devices_lose_their_secrets() {
    for (text, expected) in [
        ("/data/partition_key=eu/app", "/data/partition_key=eu/app"),
        ("/opt/My password manager/app", "/opt/My password manager/app"),
        ("//a:hunter2@host/share", "//a:***@host/share"),
        ("redis://:Zq7dum", "redis://:***"),
        ("kworker/u8:2-ev", "kworker/u8:2-ev"),
        ("GC Thread#0", "GC Thread#0"),
    ] {
        assert_eq!(&*Text::new(text), expected);
    }
}

#[test]
fn a_continued_line_and_a_repeated_name_hide_nothing() {
    assert!(!shown("sh  -c  app --password \\\n\tX").contains("hunter2"));
    assert_eq!(shown(&("key=".repeat(15_000) + ".pem")), "key=***");
}

#[test]
fn raw_text_is_masked_even_in_a_debug_dump() {
    assert!(!format!("{:?}", RawText::command(["app", "--token=hunter2"])).contains("hunter2"));
}

#[test]
fn invisible_characters_are_spelled_out() {
    let text = Text::new(b"a\n\x1b[2J\xff\xe2\x80\xae\xf3\xa0\x81\x81\xc3\xa9");
    assert_eq!(&*text, "a\\n\\u{1b}[2J\u{fffd}\\u{202e}\\u{e0041}é");
}

#[test]
fn a_secret_across_the_cut_is_still_masked() {
    for padding in 61_400..61_440 {
        let text = RawText::command([
            " ".repeat(padding),
            format!("db://u:hunter2hunter2@h/{}", "a".repeat(99)),
        ]);
        let text = text.masked();
        assert!(text.ends_with("…[cut]") && !text.contains('n'), "{}", text.trim_start());
    }
}

/// Fixed, unless `PROPTEST_RNG_SEED` picks another.
fn seed() -> RngSeed {
    Some(ProptestConfig::default().rng_seed)
        .filter(|seed| *seed != RngSeed::Random)
        .unwrap_or(RngSeed::Fixed(0))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: seed(), ..ProptestConfig::with_failure_persistence(REGRESSIONS) })]

    #[test]
    fn no_tool_shows_or_finds_a_planted_secret(
        template in prop::sample::select(Vec::from_iter(LEAKS.trim().lines())),
        secret in "Zq[A-Za-z0-9_]{4,30}",
        after in "[ -~]{0,20}",
    ) {
        let mut samurai = samurai();
        let command = [arguments(template, &secret), vec![after]].concat();
        let process = samurai.machine().add(50, &Vec::from_iter(command.iter().map(String::as_str)));
        process.cpu = cpu(400.0);
        samurai.machine().cpu.used = 100.0;
        samurai.sample(std::time::Instant::now());
        for (action, params) in [
            (SYSTEM_SUMMARY, ""), (PROCESSES_TOP, "10"), (PROCESSES_TOP, r#"{"group_by":"name"}"#),
            (PROCESSES_SEARCH, ".,fields=cmd"), (PROCESS_INFO, "50"), (PROCESS_ALERTS, ""),
            (ALERTS_STATUS, ""), (SYSTEM_DIAGNOSE, ""), (PROCESSES_TREE, ""), (SYSTEM_HISTORY, ""),
            (PROCESS_KILL, "50"), (PLUGIN_STATUS, ""),
        ] {
            let answer = samurai.run(action, params).unwrap();
            prop_assert!(!answer.contains(&secret[..6]), "{action}: {answer}");
        }
        let found = ask(&mut samurai, PROCESSES_SEARCH, &format!("{secret},fields=name,cmd,exe,cwd"));
        prop_assert_eq!(found, serde_json::json!([]));
    }

    #[test]
    fn any_arguments_become_one_visible_line(
        arguments in prop::collection::vec(r#"(--password|token|mysql|curl|-p|-u|://|[=:;&?@"'\\{ \n\t]|é|\u{2003}|.){0,8}"#, 0..5),
    ) {
        prop_assert!(!RawText::command(&arguments).masked().contains(char::is_control));
        prop_assert!(!Text::new(arguments.concat()).contains(char::is_control));
    }
}
