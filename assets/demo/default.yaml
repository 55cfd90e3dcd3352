# Invented conversations for `petasos --demo`. The format is in src/demo/script.rs.
- title: Fix Docker build
  ago: 14m
  workspace: tide-api
  pinned: true
  turns:
    - you: The docker build started failing at the pip install step. Nothing in the repo changed. Why?
    - thinking: Nothing changed here, so something that is fetched did. Reproduce it before guessing.
      tool: terminal
      with: {command: docker build -t tide-api .}
      exit: 1
      gives: |
        #5 [2/5] COPY requirements.txt .
        #6 [3/5] RUN pip install -r requirements.txt
        #6 4.102 Collecting psycopg2==2.9.9
        #6 4.871   Error: pg_config executable not found.
        #6 ERROR: process did not complete successfully: exit code: 1
    - {tool: read_file, with: {path: Dockerfile}, gives: "FROM python:3-slim\nCOPY requirements.txt .\nRUN pip install -r requirements.txt\nCOPY . /app\nCMD [\"python\", \"-m\", \"tide\"]"}
    - hermes: |
        The tag `python:3-slim` moved to a newer Python overnight. There is no `psycopg2` wheel for it, so pip compiles one, and the slim image has **no pg_config**.

        Pin the base image, and use the binary wheel:

        ```dockerfile
        # A moving tag is what broke the build
        FROM python:3.12-slim
        RUN pip install "psycopg2-binary==2.9.9"
        ```
    - you: Do both, and rebuild.
    - {tool: patch, with: {path: Dockerfile}, gives: "-FROM python:3-slim\n+FROM python:3.12-slim"}
    - {tool: terminal, with: {command: docker build -t tide-api .}, gives: "#9 exporting layers 0.8s done\n#9 naming to tide-api:latest done"}
    - hermes: |
        It builds again, in 38 s.

        | Image | Size | Build |
        |---|--:|--:|
        | with a compiler | 412 MB | 2 min |
        | binary wheel | 168 MB | 38 s |

- title: Log parser
  ago: 2h
  workspace: gaugelog
  git_branch: gzip-logs
  model: qwen/qwen3-coder
  turns:
    - you: Write a parser for the river gauges' log. Each line is a time, a station and a level in millimetres.
    - hermes: |
        A line that does not parse should be reported, not dropped:

        ```rust
        pub fn parse(line: &str) -> Result<Reading, BadLine> {
            let [time, station, level] = fields(line)?;
            // Loggers write -9999 while the sensor is dry.
            let level = Some(level.parse::<i32>()?).filter(|mm| *mm != -9999);
            Ok(Reading { time: time.parse()?, station: station.into(), level })
        }
        ```
    - you: Run it over last winter.
    - {tool: terminal, with: {command: cargo run --release -- logs/winter}, gives: "1,284,310 readings\n17 bad lines, all from station W4"}
    - hermes: All but 17 lines parse. Station W4 writes a comma for the decimal point.
    - summary: A gauge log parser exists and reads last winter's logs. Station W4 writes decimal commas.
    - you: Accept the comma, and read gzip files too.
    - {tool: patch, with: {path: src/parse.rs}, gives: "@@ -8,2 +8,3 @@\n-    let file = File::open(path)?;\n+    let file = open_maybe_gzipped(path)?;\n+    let level = level.replace(',', \".\");"}
    - {tool: terminal, with: {command: cargo test}, gives: "test result: ok. 23 passed; 0 failed"}
    - hermes: Both work, and all 23 tests pass.
    - summary: The parser accepts decimal commas and gzip files, and has 23 passing tests.
    - you: Which station rose fastest in the January flood?
    - {tool: terminal, with: {command: gaugelog rise --month 1 --top 3}, gives: "W2  212 mm/h\nW5  188 mm/h\nW1   95 mm/h"}
    - hermes: "**W2**, at the old mill: 212 mm in one hour. W5 follows forty minutes later, so W2 is the one to alarm on."

- title: Trip to Lisbon
  ago: 5h
  source: telegram
  open: true
  turns:
    - you: Three days in Lisbon in March, no car. We like trams, tiles and custard tarts.
    - {tool: web_search, with: {query: Lisbon tile museum opening days}, gives: The tile museum is closed on Mondays.}
    - hermes: |
        1. **Alfama** on foot, then tram 28 before nine, while there are seats.
        2. **Belém** for the monastery and the tarts.
        3. The **tile museum**, unless that is a Monday, and a ferry across the river at sunset.
    - you: And if it rains?
    - hermes: Swap the first day for the aquarium. The cobbles in Alfama are slippery when wet ☔

- title: Weir
  ago: 1.1d
  workspace: gaugelog
  turns:
    - you: How much water goes over a 6 m weir with 40 cm of head?
    - thinking: A sharp crest is the usual assumption, with a coefficient near 1.84 in SI units.
      hermes: |
        About **2.8 m³/s**, for a sharp crest:

        ```python
        def discharge(width: float, head: float) -> float:
            """Cubic metres a second over a sharp-crested weir."""
            return 1.84 * width * head ** 1.5
        ```
    - you: The channel cannot get wider. How do I pass twice that?
    - hermes: Fold the crest. A labyrinth weir with a crest three times as long roughly doubles the flow at this head.

- title: Weir, piano key
  ago: 1.11d
  workspace: gaugelog
  branch_of: Weir
  turns:
    - you: Try a piano key layout instead.
    - hermes: It passes about as much as a labyrinth, and stands on a footing a third as long. Driftwood is the risk, so plan a boom upstream.

- title: Sidebar overlaps the footer
  ago: 2.2d
  workspace: tide-web
  model: openai/gpt-5
  turns:
    - {you: "On short pages the sidebar runs over the footer. Screenshot attached.", with_image: true}
    - {tool: search_files, with: {pattern: "position: fixed"}, gives: "styles/layout.css:41:  position: fixed;"}
    - hermes: |
        It is `fixed`, so it does not know where its column ends.

        ```diff
        -  position: fixed;
        +  position: sticky;
        +  align-self: start;
        ```

- title: 窑炉温度记录
  ago: 26d
  source: discord
  turns:
    - you: 帮我整理一下这次烧窑的升温曲线，目标是 1222 度。
    - hermes: "分三段：\n\n- 室温到 600 度，每小时 100 度\n- 600 到 1100 度，每小时 150 度\n- 1100 到 1222 度，每小时 60 度，保温十分钟"

- title: Rate limits for the public API
  ago: 5d
  workspace: tide-api
  pinned: true
  turns:
    - you: One client makes 60% of our requests. Design a rate limit that does not punish the others.
    - {tool: terminal, with: {command: "psql -c 'select key, count(*) from hits group by 1 order by 2 desc limit 3'"}, gives: " k_19 | 611204\n k_03 |  88113\n k_41 |  40277"}
    - hermes: |
        Use a **token bucket for each key**: 10 a second, with bursts of 100. Only `k_19` would ever meet it.

        > Answer 429 with `Retry-After`, so that a well-made client slows down by itself.

        - [x] Count by key, not by address
        - [ ] Write to the owner of `k_19` before the deploy

- title: Licence audit
  ago: 9d
  workspace: tide-api
  turns:
    - you: Check our dependencies for licences that we cannot ship.
    - {tool: delegate_task, with: {goal: List the licence of each package in requirements.txt}, gives: "41 packages. One is AGPL: chartpress."}
    - hermes: One of 41 is a problem. `chartpress` is AGPL, and only the monthly report uses it.

- {ago: 8.999d, source: subagent, subagent_of: Licence audit, turns: [{you: List the licence of each package in requirements.txt}, {tool: terminal, with: {command: pip-licenses}, gives: "chartpress 2.1 AGPL-3.0\n40 more, MIT or BSD"}, {hermes: "41 packages. One is AGPL: chartpress."}]}

- title: Move the database to Postgres 17
  ago: 16d
  workspace: tide-api
  model: openai/gpt-5
  pinned: true
  turns:
    - you: Plan the upgrade from Postgres 14 with under a minute of downtime.
    - hermes: |
        ## Plan
        1. Replicate logically into the new server.
        2. When the lag is zero, pause the pooler and copy the sequences.
        3. Point the pooler at the new server, and deploy nothing else that day.

        ```sql
        SELECT slot_name, pg_current_wal_lsn() - confirmed_flush_lsn AS lag
        FROM pg_replication_slots;  -- wait for 0
        ```

- {title: Sourdough is too dense, ago: 23d, source: telegram, turns: [{you: "My loaf is dense and gummy. The kitchen is 17 °C."}, {hermes: "It is underproofed. At 17 °C the first rise takes about **twelve hours**, not five. Go by volume: wait until it is half as big again."}]}
- {title: Flaky checkout test, ago: 31d, workspace: tide-web, model: qwen/qwen3-coder, turns: [{you: The checkout test fails one run in ten.}, {tool: terminal, with: {command: npm test -- checkout --repeat 30}, exit: 1, gives: "3 of 30 failed: expected 1 order, found 0"}, {hermes: "It sleeps for 200 ms and hopes. Wait for the confirmation to appear instead."}]}
- {title: Сводка по серверу, ago: 38d, model: local/llama-3.3-70b, turns: [{you: Покажи нагрузку и свободное место.}, {tool: terminal, with: {command: uptime; df -h /}, gives: "load average: 0.42\n/dev/sda2  61% /"}, {hermes: "Нагрузка 0,42, диск занят на 61 %."}]}
- {title: nginx keeps the old certificate, ago: 47d, workspace: tide-api, turns: [{you: "The certificate renewed, but /etc/nginx still serves the old one."}, {hermes: "nginx reads certificates only when it starts or reloads. Add `--deploy-hook 'systemctl reload nginx'` to the renewal."}]}
- {title: Backup restore drill, ago: 58d, workspace: tide-api, turns: [{you: Restore last night's backup into a scratch database and time it.}, {tool: terminal, with: {command: time pg_restore -j4 -d scratch nightly.dump}, gives: real 11m42s}, {hermes: "Twelve minutes, and every table's row count matches."}]}
- {title: Kubernetes or not, ago: 84d, archived: true, turns: [{you: Do two services on one machine need Kubernetes?}, {hermes: No. Two systemd units and a deploy script will do for a long time.}]}
- {title: Names for the boat, ago: 97d, source: telegram, archived: true, turns: [{you: Five names for a small green rowing boat.}, {hermes: "Duckweed, Slack Water, Second Wind, Pea Pod, and Oar Else."}]}

- title: Tide tables for spring
  ago: 3.5h
  pause: 70d
  source: telegram
  model: openai/gpt-5
  turns:
    - you: Which harbours do we publish tide tables for?
    - hermes: Eleven, from Brest to Cuxhaven.
    - you: "[Replying to: \"Eleven, from Brest to Cuxhaven.\"]\n\n[Note: model was just switched from hermes-4-405b to gpt-5.]\n\nAdd Bergen, and tell me what it needs."
    - error: "HTTP 429: too many requests"

- ago: 20m
  source: discord
  workspace: tide-web
  git_branch: dark-mode
  running: true
  turns:
    - you: "[IMPORTANT: The user has invoked the \"release\" skill, and wants you to follow it.]\n\n# Release\nRun the browser tests first, and tag only if they pass.\n\nThe user has provided the following instruction alongside the skill invocation: ship dark mode\n\n<memory-context>\nThe user ships on weekdays only.\n</memory-context>"
    - {tool: patch, with: {path: package.json}, gives: "-  \"version\": \"2.3.0\",\n+  \"version\": \"2.4.0\","}
    - {tool: terminal, with: {command: npx playwright test --workers 1}}

- title: Weekly report
  ago: 4.2d
  workspace: tide-api
  repeat: {times: 14, every_days: 7}
  turns:
    - you: Draft this week's report from the merged changes.
    - {tool: terminal, with: {command: git log --since 1.week --oneline}, gives: "{9|14|6|11|17} commits"}
    - hermes: "**{4|6|2|5|7} deploys**, {no incident|one rollback|no incident}. Next week: {rate limits|the tide tables for spring|faster exports|the database upgrade}."

- ago: 1.6d
  model: local/llama-3.3-70b
  repeat: {times: 24, every_days: 4.3}
  turns:
    - you: "{what does EADDRINUSE mean|undo my last git commit but keep the changes|tar flags to unpack into another folder|72 F in Celsius|cron line for weekdays at half past six|which process has port 8080|difference between neap and spring tides|jq: keep only the ids}"
    - hermes: "{Another process already listens on that port.|`git reset --soft HEAD~1`|`tar -xf file.tar -C folder`|22.2 °C.|`30 6 * * 1-5`|`ss -ltnp 'sport = :8080'`|At spring tides sun and moon pull in line, so the range is widest. At neaps they pull at right angles.|`jq 'map(.id)'`}"

- title: Morning digest
  ago: 7h
  source: cron
  model: openai/gpt-5-mini
  repeat: {times: 61, every_days: 1, cron_job: 5d1e57a0c3b2, schedule: every 1440m, fails: [0, 9]}
  turns:
    - you: Summarise the weather, the river level and anything that failed overnight.
    - {tool: web_search, with: {query: river level and forecast}, gives: "Level {0.82|0.91|1.34|1.10|0.77} m. {Dry|Showers|Fog until ten}."}
    - hermes: "{Dry|Showers|Fog until ten}. The river is at **{0.82|0.91|1.34|1.10|0.77} m**. {Nothing failed.|Nothing failed.|The nightly export was 20 minutes late.|Nothing failed.}"

- title: Disk check
  ago: 2.8d
  source: cron
  model: openai/gpt-5-mini
  repeat: {times: 15, every_days: 7, cron_job: 9b04c6f1e2d8, schedule: every 10080m}
  turns:
    - you: Report any disk that is over 80 percent full.
    - {tool: terminal, with: {command: df -h}, gives: "/dev/sda2 {61|83|79|74}% /var"}
    - hermes: "{All disks have room.|/var is at 83 percent, mostly old logs.|All disks have room.|All disks have room.}"
