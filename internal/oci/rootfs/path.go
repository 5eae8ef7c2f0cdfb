package rootfs

// What runtimes use when the image sets no PATH.
const (
	UnixPath    = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	WindowsPath = `C:\Windows\System32;C:\Windows`
)
