schemaVersion: 1
components:
  - name: csi-driver
    summary: a CSI node plugin built on k8s.io/mount-utils
    detect:
      go:
        - github.com/container-storage-interface/spec/lib/go/csi.RegisterNodeServer
        - k8s.io/mount-utils or k8s.io/utils/mount
    features:
      - {name: ext4, default: true}
      - {name: ext3}
      - {name: xfs, impliedBy: mkfs.xfs}
      - {name: btrfs, impliedBy: mkfs.btrfs}
      - {name: nfs}
      - {name: cifs}
    needs:
      - name: [mount, umount]
        why: stages and publishes volumes
        without: no volume can be used
        source: k8s.io/mount-utils
      - name: blkid
        <<: &format
          signature:
            - k8s.io/mount-utils.(*SafeFormatAndMount).formatAndMountSensitive
            - k8s.io/utils/mount.(*SafeFormatAndMount).formatAndMountSensitive
          why: probes and formats new volumes
          without: volumes of this type cannot be staged
          source: k8s.io/mount-utils
      - {name: mkfs.ext4, feature: ext4, <<: *format}
      - {name: mkfs.ext3, feature: ext3, <<: *format}
      - {name: mkfs.xfs, feature: xfs, <<: *format}
      - {name: mkfs.btrfs, feature: btrfs, <<: *format}
      - name: fsck
        <<: &check
          <<: *format
          severity: warning
          why: checks a volume before it is mounted
          without: the volume is mounted unchecked
      - {name: fsck.ext4, feature: ext4, <<: *check}
      - {name: fsck.ext3, feature: ext3, <<: *check}
      - {name: fsck.xfs, feature: xfs, <<: *check}
      - name: resize2fs
        feature: ext4
        <<: &resize
          signature: k8s.io/mount-utils.(*ResizeFs).Resize
          why: grows volumes
          without: volume expansion fails
          source: k8s.io/mount-utils
      - {name: xfs_growfs, feature: xfs, <<: *resize}
      - {name: btrfs, feature: btrfs, <<: *resize}
      - {name: blockdev, <<: *resize, signature: k8s.io/mount-utils.(*ResizeFs).NeedResize}
      - {name: dumpe2fs, feature: ext4, <<: *resize, signature: k8s.io/mount-utils.(*ResizeFs).getExtSize}
      - {name: xfs_io, feature: xfs, <<: *resize, signature: k8s.io/mount-utils.(*ResizeFs).getXFSSize}
      - name: /sbin/mount.nfs or mount.nfs
        feature: nfs
        <<: &network
          why: mount starts it for this type
          without: volumes of this type cannot be mounted
          source: k8s.io/mount-utils
      - {name: /sbin/mount.cifs or mount.cifs, feature: cifs, <<: *network}
