- id: fork-bomb
  decision: deny
  reason: This would start processes until the machine stops responding.
  instead: To test under load, start a fixed number of processes.
  effects: [fork-bomb]
  stops: ["b() { b | b & }; b", perl -e 'fork while fork', CMD> %0|%0]
  allows: ["echo ':(){ :|:& };:'", "retry() { make || retry; }; retry"]

- id: stop-machine
  decision: ask
  reason: This would shut the machine down, or end all of the user's programs.
  instead: Restart only the service, or end only the process, that needs it.
  commands:
    - shutdown !-c|/a|-k|--show
    - reboot|poweroff|halt|Stop-Computer|Restart-Computer|killall5
    - systemctl reboot|poweroff|halt
    - init 0|6
    - kill -9|-KILL|-SIGKILL|-TERM|-15 -1
  stops: [sudo reboot, kill -9 -1, CMD> shutdown /s /t 0]
  allows: [sudo systemctl restart nginx, kill -1 4242, shutdown -c]

- id: erase-settings
  decision: ask
  reason: This would erase settings or accounts of the machine, of which there is no copy.
  instead: Save them to a file first, and remove only the entry that is in the way.
  commands:
    - crontab -r
    - userdel|deluser -r|--remove|--remove-home
    - iptables|ip6tables -F|--flush
    - nft flush ruleset
    - ufw reset
    - reg delete HKLM*|HKEY_LOCAL_MACHINE*
    - reg delete !/v|/ve
    - Remove-Item ... HKLM:*|HKCU:*
    - bcdedit /delete
  stops: [crontab -r, CMD> reg delete HKLM\Software\Shop /f]
  allows: [crontab -l, iptables -L]
