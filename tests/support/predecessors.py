"""Puts the five replaced plugins into a home, as their users have them."""

import json

from dshw.cordis.profiles import BASE, Profile, write_profile

KEY = "ts-" + "7Qm2Vx9Lk4Rb8Zc1Nw6Hd3Jf5Tp0Ys"
PACKAGES = ("dsh-thunderforge", "dsh-koboldcpp-hands", "@local/dsh-llm-verifier", "dsh-jev", "dsh-efficiency")
PATCH = f"""\
- id: thunderforge-capture
  config: {{captureDeltas: true, maxTotalBytes: 104857600, pruneEvery: 10}}
- id: koboldcpp-tool
  config:
    exePath: 'C:\\kobold\\koboldcpp.exe'
    kcppsPath: models/qwen.kcpps
    timeoutMs: 90500
    toolName: local_run
- id: llm-verifier
  config:
    autoVerifyThreshold: 0.8
    maxRetries: 3
    maxConcurrency: 500
    reasoningEffort: off
    autoProcessSelection: every-step
    iotThinking: compact
    cacheDir: verifier
    extraJudges: [{{provider: deepseek-official, model: deepseek-pro}}]
- id: dsh-jev
  config:
    client: {{apiKey: {KEY}}}
    loopGuard: false
    safetyGuard: {{onError: deny-guarded, blockThreshold: !!js 'Number(process.env.AT)', guardedTools: [terminal]}}
    toolPruner: {{maxTools: 2, minKeep: 1, minScoreThreshold: 2}}
"""


def install(home, packages=PACKAGES, patch=PATCH, profile="web"):
    folder = home / "profiles" / profile
    folder.mkdir(parents=True, exist_ok=True)
    write_profile(folder, Profile(profile, (BASE, *packages), patch=patch), {})


def write_marks(home, **manual_by_name):
    entries = [{"type": "skill", "name": name, "manual": manual} for name, manual in manual_by_name.items()]
    path = home / "data" / "capability-aware" / "capabilities.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"entries": entries, "meta": {}}))
    return path


def write_capture(folder):
    folder.mkdir()
    payload = {
        "capture": {"ts": "2026-12-01T10:00:00Z", "durationMs": 50, "model": "deepseek-flash"},
        "request": {"provider": "deepseek-official", "model": "deepseek-flash", "messages": []},
        "response": {"blocks": [{"type": "text", "text": "Hello."}], "finish": {"kind": "stop"}},
    }
    (folder / "1.json").write_text(json.dumps(payload))
    (folder / "index.jsonl").write_text('{"file": "1.json"}\n{"file": "gone.json"}\n')
