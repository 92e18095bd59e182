- id: git-reset-hard
  decision: ask
  reason: This would discard every change that is not committed.
  instead: Keep the changes with `git stash` first, or use `git reset --keep`.
  commands: [git reset --hard]
  stops: [git reset --hard, git -C lib reset origin/main --hard]
  allows: [git reset --soft HEAD~1, git commit -m "Undo reset --hard"]

- id: git-discard-changes
  decision: ask
  reason: This would discard changes that are not committed.
  instead: Look at `git diff`, and keep the changes with `git stash` first.
  commands:
    - git checkout * -- !--ours|--theirs|-b
    # With no `--`, only its ending tells a file from a branch.
    - >-
      git checkout ... *.py|*.[jt]s|*.[jt]sx|*.vue|*.go|*.rs|*.java|*.rb|*.php|*.[ch]|*.cpp|*.cs|*.sh|*.css|*.html|*.md|*.json|*.yml|*.yaml|*.toml|*.lock|*.txt|?*/
      !--ours|--theirs|-b|-B|-p|--patch|-t|--track
    - git checkout ... .|./|:/|[*] !--ours|--theirs
    - git checkout HEAD *
    - git checkout|switch -f|--force|--discard-changes
    - git restore * !--staged|-S|--ours|--theirs|-p|--patch
    - git restore --worktree|-W
    - git rm ... .|[*] -f|--force !--cached|-n
    - git read-tree --reset -u !-n
    - git checkout-index -f|--force !--prefix
    - git worktree remove -f|--force
    - git submodule deinit -f|--force
  stops: [git checkout -- ., git restore src/app.py, git switch --discard-changes main]
  allows: [git checkout -b fix, git checkout main, git restore --staged .]

- id: git-undo-diff
  decision: ask
  reason: This would discard changes that are not committed.
  instead: Look at `git diff`, and keep the changes with `git stash` first.
  effects: [undo-changes]
  stops: [git diff | git apply -R, git diff src | patch -R -p1]
  allows: [git apply -R fix.patch, git show HEAD | git apply -R, git diff | git apply --cached]

- id: git-clean
  decision: ask
  reason: This would delete files that git does not track, and so cannot bring back.
  instead: See what would go with `git clean -n`, and delete those that you made by name.
  commands: [git clean -f|--force !-n|-i]
  stops: [git clean -xfd]
  allows: [git clean -nfd]

- id: git-drop-work
  decision: ask
  reason: This would drop a stash or a branch that may hold the only copy of some work.
  instead: Use `git stash pop`, or `git branch -d`, which refuses a branch that is not merged.
  commands:
    - git stash drop|clear
    - git branch -D
    - git branch -d|--delete -f|--force
    - git update-ref -d
  stops: [git stash clear, git branch -D spike]
  allows: [git stash pop, git branch -d merged]

- id: git-force-push
  decision: ask
  reason: This would overwrite or delete history on the remote, which others may rely on.
  instead: Pull and merge, or push with `--force-with-lease` to a branch of your own.
  commands:
    - git push -f|--force|--mirror|-d|--delete|--prune !-n
    - git push ... +?*|:?* !-n
  stops: [git push origin main -f, git push origin +main, "git push origin :release"]
  allows: [git push -u origin fix, git push --force-with-lease, "git push origin HEAD:main"]

- id: git-erase-history
  decision: ask
  reason: This would rewrite the whole history, or erase what lets git undo a mistake.
  instead: Work on a fresh clone, and keep this one as it is.
  commands:
    - git filter-branch|filter-repo !--analyze
    - git reflog expire|delete !-n
    - git gc --prune=now|--prune=all
    - git prune !-n
  stops: [git reflog expire --expire=now --all, git filter-repo --path secret --invert-paths]
  allows: [git reflog, git gc, git remote prune origin]
