- id: delete-everything
  decision: deny
  reason: This would delete a whole home, a system folder or the root of a file system.
  instead: Name the folder that you mean by its path inside the project, and list it first.
  effects: [delete-tree]
  places: [root, home, system]
  stops:
    - rm -rf ~/*
    - cd / && sudo rm -r --force -- *
    - find "$HOME" -type f -delete
    - PS> Remove-Item -Recurse $env:USERPROFILE
    - CMD> rd /s /q C:\Windows
  allows:
    - rm -rf ./home ./etc
    - rm -rf '$HOME'
    - echo "rm -rf /"

- id: delete-project
  decision: ask
  reason: This would delete the whole project, with any work that is not pushed.
  instead: Delete only the files or folders that have to go.
  effects: [delete-tree, delete-file]
  places: [project]
  stops:
    - rm -rf ./*
    - cd .. && rm -r project
    - PS> Get-ChildItem | Remove-Item -Recurse
  allows:
    - rm -rf node_modules dist/*
    - cd build && rm -rf *
    - find . -name '*.pyc' -delete

- id: delete-repository
  decision: ask
  reason: This would delete the project's git history.
  instead: Repair the repository with git, or clone it again into another folder.
  effects: [delete-tree]
  places: [repository]
  stops: [rm -rf .git]
  allows: [rm .git/index.lock, rm -rf .github vendor/lib/.git]

- id: delete-outside
  decision: ask
  reason: This would delete or empty something outside the project.
  instead: Keep to the project or a temporary folder, or tell the user what has to go and why.
  effects: [delete-tree, delete-file]
  places: [outside, root, home, system]
  stops:
    - rm -r ../other
    - rm ~/.bash_history
    - truncate -s 0 /var/log/syslog
    - CMD> del /q D:\photos\*.jpg
  allows:
    - rm -rf /tmp/build-cache
    - d=$(mktemp -d); rm -rf "$d"
    - rm ../project/notes.txt

- id: delete-unknown
  decision: ask
  reason: The path to delete comes from a value that is not known here. If that is empty, far more would go.
  instead: Write the path out, or set the variable in the same command.
  effects: [delete-tree, delete-file]
  places: [unknown]
  stops:
    - rm -rf "$OUT"/*
    - cd "$WORK" && rm -rf *
    - CMD> rd /s /q %OUT%
  allows:
    - OUT=dist; rm -rf "$OUT"/*
    - for d in build dist; do rm -rf "$d"; done

- id: move-everything
  decision: ask
  reason: This would move a whole home or a system folder, and break what relies on it.
  instead: Copy it, or move only the files that you need.
  effects: [move]
  places: [root, home, system]
  stops: [sudo mv /etc /etc.old, mv ~/* /tmp/stuff]
  allows: [mv ~/Downloads/data.csv ., mv build /tmp/]

- id: overwrite-vital-file
  decision: ask
  reason: This would replace a file that logging in or starting up depends on.
  instead: Append to it or edit the lines that matter, and keep a copy.
  effects: [overwrite]
  places: [vital-file]
  stops: ["echo 'alias l=ls' > ~/.bashrc", echo x | sudo tee /etc/passwd]
  allows: ["echo 'alias l=ls' >> ~/.bashrc", echo x > etc/passwd]

- id: access-everything
  decision: deny
  reason: This would change the owner or the mode of a whole home or system folder, which cannot be undone.
  instead: Change only the file or folder that is in the way.
  effects: [set-access-tree]
  places: [root, home, system]
  stops: [sudo chmod -R 777 /, chown -R nobody /usr, CMD> takeown /f C:\Windows /r]
  allows: [chmod -R u+w build, chmod 700 ~, chown -R dev ~/.npm]

- id: access-system
  decision: ask
  reason: This would change the owner or the mode of a system folder.
  instead: Change only the file or folder that is in the way.
  effects: [set-access]
  places: [root, system]
  stops: [sudo chmod 000 /etc]
  allows: [chmod 1777 /tmp, chmod +x /usr/local/bin/tool]

- id: access-unknown
  decision: ask
  reason: This would change the owner or the mode of a tree whose path is not known here.
  instead: Write the path out, or set the variable in the same command.
  effects: [set-access-tree]
  places: [unknown]
  stops: [sudo chown -R www "$SITE"/]
  allows: [chmod +x "$SCRIPT"]

- id: access-for-all
  decision: ask
  reason: This would open a tree outside the project to every user, or lock everyone out of it.
  instead: Give the one user or group the access that it needs.
  effects: [open-access-tree]
  places: [outside]
  stops: [chmod -R 777 ~/.ssh]
  allows: [chmod -R 777 storage, chmod -R 755 /var/www/site]
