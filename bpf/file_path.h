/* SPDX-License-Identifier: GPL-2.0 */
/* The path of a mapped file, as the running task sees it. */
#ifndef MT_FILE_PATH_H
#define MT_FILE_PATH_H

#include "common.h"
#include "mapping_record.h"

#define MAX_PATH_STEPS 64
#define INTERNAL_MOUNT ((void *)-22L) /* in place of a namespace */

struct mapping_draft {
	__u64 dentry, mount; /* how far the path has been followed */
	__u32 version;	     /* of the address space, at this sample */
	bool was_lost;
	struct mt_mapping_record record;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mapping_draft);
} mapping_drafts SEC(".maps");

MT_INLINE struct mapping_draft *this_draft(void)
{
	return bpf_map_lookup_elem(&mapping_drafts, &(__u32){ 0 });
}

MT_INLINE struct mount *mount_of(const struct path *path)
{
	return (void *)BPF_CORE_READ(path, mnt) - bpf_core_field_offset(struct mount, mnt);
}

/* Since Linux 6.7, overlayfs maps the file of a layer, and keeps the user's path beside that. */
MT_INLINE const struct path *user_path_of(struct file *file)
{
	const struct path *path = &file->f_path;
	struct backing_file *backing = (struct backing_file *)file;
	struct dentry *dentry = BPF_CORE_READ(path, dentry);
	struct mount *mount = mount_of(path);

	if (bpf_core_field_exists(backing->user_path) &&
	    BPF_CORE_READ(mount, mnt_ns) == INTERNAL_MOUNT &&
	    BPF_CORE_READ(dentry, d_parent) != dentry)
		return &backing->user_path;
	return path;
}

MT_INLINE bool append_name(struct mt_mapping_record *record, struct dentry *dentry)
{
	const unsigned char *name = BPF_CORE_READ(dentry, d_name.name);
	long copied = bpf_probe_read_kernel_str(
		record->names + record->length % MT_MAPPING_PATH_MAX, 256, name);

	if (copied <= 0 || record->length + copied >= MT_MAPPING_PATH_MAX)
		return false;
	record->length += copied;
	return true;
}

/* Goes up by one directory, or out of one mount. Returns whether there is more. */
__noinline int follow_path(void)
{
	struct fs_struct *fs = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), fs);
	struct mapping_draft *draft = this_draft();
	struct dentry *dentry;
	struct mount *mount;

	if (!draft)
		return false;
	dentry = (struct dentry *)draft->dentry;
	mount = (struct mount *)draft->mount;
	draft->record.is_complete = true;
	if (dentry == BPF_CORE_READ(fs, root.dentry) && mount == mount_of(&fs->root))
		return false;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		draft->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
		draft->mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
		draft->record.is_complete = draft->mount == (__u64)mount;
		return !draft->record.is_complete;
	}
	/* One that is in no directory, such as a memfd, is its own parent. */
	draft->dentry = (__u64)BPF_CORE_READ(dentry, d_parent);
	draft->record.is_complete = draft->dentry == (__u64)dentry;
	return append_name(&draft->record, dentry) && !draft->record.is_complete;
}

MT_INLINE __u64 content_of(struct inode *inode)
{
	struct inode___private *private = (void *)inode;
	struct inode___split *split = (void *)inode;
	__u64 hash = mt_mix(settings.seed, BPF_CORE_READ(inode, i_size));

	if (bpf_core_field_exists(split->i_mtime_nsec))
		return mt_mix(mt_mix(hash, BPF_CORE_READ(split, i_mtime_sec)),
			      BPF_CORE_READ(split, i_mtime_nsec));
	if (bpf_core_field_exists(private->__i_mtime))
		return mt_mix(mt_mix(hash, BPF_CORE_READ(private, __i_mtime.tv_sec)),
			      BPF_CORE_READ(private, __i_mtime.tv_nsec));
	if (bpf_core_field_exists(inode->i_mtime))
		return mt_mix(mt_mix(hash, BPF_CORE_READ(inode, i_mtime.tv_sec)),
			      BPF_CORE_READ(inode, i_mtime.tv_nsec));
	return 0;
}

/* Fills in the record's file, with the numbers that /proc/PID/maps would show. */
__noinline int describe_file(__u64 address)
{
	struct file *file = (struct file *)address;
	const struct path *path = user_path_of(file);
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct mapping_draft *draft = this_draft();

	if (!draft)
		return 0;
	draft->record.content = content_of(inode);
	if (path != &file->f_path)
		inode = BPF_CORE_READ(path, dentry, d_inode);
	draft->record.inode = BPF_CORE_READ(inode, i_ino);
	draft->record.device = BPF_CORE_READ(inode, i_sb, s_dev);
	draft->dentry = (__u64)BPF_CORE_READ(path, dentry);
	draft->mount = (__u64)mount_of(path);
	for (int step = 0; step < MAX_PATH_STEPS; step++)
		if (!follow_path())
			break;
	return 0;
}

#endif
