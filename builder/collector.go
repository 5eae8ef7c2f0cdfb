package builder

// lazyCollection turns the garbage collector off below a memory limit. When most packages are cached, the linker takes
// most of a build's time. The linker spends a quarter of its time collecting garbage, and frees little. The user's own
// settings come later in the environment, so they override these.
var lazyCollection = []string{"GOGC=off", "GOMEMLIMIT=512MiB"}

// lazyCollection applies only below these sizes. The linker of a larger program would stay at the memory limit, and
// collect so often that it would be slower.
const (
	smallBinary   = 64 << 20
	smallPackages = 1000
)

// isSmallRelink reports whether u is small and probably needs little more than a link. It judges by the size of u's
// previous binary. Without a previous binary, a shared cache must have supplied the packages (seeded), and their number
// decides.
func (u *unit) isSmallRelink(lastSize int64, seeded bool) bool {
	if lastSize > 0 {
		return lastSize < smallBinary
	}
	return seeded && len(u.root.Deps) < smallPackages
}
