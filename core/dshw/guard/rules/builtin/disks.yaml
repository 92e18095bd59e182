- id: wipe-first-disk
  decision: deny
  reason: This would wipe the disk that the system runs from.
  instead: Work on an image file. If a real disk is meant, leave that to the user.
  effects: [wipe-disk]
  places: [first-disk]
  stops:
    - dd if=/dev/zero of=/dev/nvme0n1 bs=4M
    - sudo mkfs.xfs -f /dev/vda1
    - cat disk.img > /dev/sda
    - PS> Clear-Disk -Number 0 -RemoveData
    - "CMD> format C: /q"
  allows:
    - dd if=/dev/sda of=backup.img
    - dd if=/dev/zero of=/dev/null count=1
    - mkfs.ext4 disk.img
    - fdisk -l /dev/sda

- id: wipe-disk
  decision: ask
  reason: This would overwrite a disk or a partition.
  instead: List the disks, and have the user confirm which one is meant.
  effects: [wipe-disk]
  places: [other-disk, unknown]
  stops: [dd if=live.iso of=/dev/sdc, mkfs.vfat "$DEVICE", PS> Format-Volume -DriveLetter E]
  allows: [wipefs /dev/sdb, parted /dev/sdb print]

- id: remove-volume
  decision: ask
  reason: This would destroy a storage volume and all that is on it.
  instead: List what it holds, and have the user confirm.
  commands:
    - lvremove|vgremove|pvremove
    - zfs|zpool destroy !-n
    - btrfs subvolume delete
    - mdadm --zero-superblock
    - vssadmin delete
    - wsl --unregister
  stops: [sudo lvremove vg0/data, zfs destroy -r tank/home]
  allows: [zfs list, zfs destroy -nv tank/home]
