//go:build unix

package inputs

import "golang.org/x/sys/unix"

func stampOf(path string) stamp {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return stamp{}
	}
	return stamp{
		Exists: true, Dir: st.Mode&unix.S_IFMT == unix.S_IFDIR,
		Size: st.Size, Inode: st.Ino, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(),
	}
}
