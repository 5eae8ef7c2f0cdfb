package rootfs

// The search paths that container runtimes use when the image sets no PATH.
const (
	UnixPath    = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	WindowsPath = `C:\Windows\System32;C:\Windows`
)
