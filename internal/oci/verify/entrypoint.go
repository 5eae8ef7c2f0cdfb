package verify

import (
	"archive/tar"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/internal/sys/process"
	"github.com/viaduct-build/viaduct/platforms"
)

// Entrypoint returns the program that the image starts, as its config writes it, or "".
func Entrypoint(config v1.Config) string {
	if args := slices.Concat(config.Entrypoint, config.Cmd); len(args) > 0 {
		return args[0]
	}
	return ""
}

// CheckEntrypoint refuses an image that cannot start on p. It returns the kind of code that would run, or nil if the
// image has no entrypoint or the entrypoint cannot be inspected.
func (in Inside) CheckEntrypoint(config v1.Config, p platforms.Platform) (*platforms.Code, error) {
	name := Entrypoint(config)
	if name == "" {
		return nil, nil
	}
	role := "its entrypoint " + name
	for range 4 { // Linux follows this many interpreters
		f, found, err := in.FindProgram(name, config, p)
		mayBeCommandLine := p.OS == "windows" && strings.Contains(name, " ")
		switch {
		case err != nil:
			return nil, Mismatchf("%v", err)
		case !found && (in.Partial || mayBeCommandLine):
			return nil, nil
		case !found:
			return nil, Mismatchf("%s is not in the image", role)
		case f.Code == nil && p.OS == "windows": // a batch file
			return nil, nil
		case f.Code == nil:
			return nil, Mismatchf("%s is not a program", role)
		case p.OS != "windows" && f.Mode&0o111 == 0:
			return f.Code, Mismatchf("%s is not executable", role)
		case f.Code.Format == rootfs.Script:
			name = f.Code.Loader
			role = "the interpreter " + strings.ReplaceAll(name, "\r", `\r`) + " of " + f.Path
			continue
		case !f.Code.Fits(p):
			return f.Code, Mismatchf("%s is %s code", role, f.Code)
		}
		return f.Code, in.checkLoader(f.Path, f.Code.Loader, p)
	}
	return nil, Mismatchf("its entrypoint is a loop of interpreters")
}

var drive = regexp.MustCompile(`^[A-Za-z]:`)

// FindProgram looks a program up as a runtime would.
func (in Inside) FindProgram(name string, config v1.Config, p platforms.Platform) (rootfs.File, bool, error) {
	clean := func(s string) string { return s }
	suffixes := []string{""}
	dirs := strings.Split(cmp.Or(process.Getenv(config.Env, "PATH"), rootfs.UnixPath), ":")
	if p.OS == "windows" {
		clean = func(s string) string { return drive.ReplaceAllString(strings.ReplaceAll(s, `\`, "/"), "") }
		dirs = append(strings.Split(process.Getenv(config.Env, "PATH")+";"+rootfs.WindowsPath, ";"), config.WorkingDir)
		suffixes = append(suffixes, ".exe")
	}
	name = clean(name)
	if path.IsAbs(name) {
		dirs = []string{"/"}
	} else if strings.Contains(name, "/") {
		dirs = []string{config.WorkingDir}
	}
	for _, dir := range dirs {
		for _, suffix := range suffixes {
			f, ok, err := in.Stat("/" + clean(dir) + "/" + name + suffix)
			if err != nil || ok && f.Type == tar.TypeReg {
				return f, ok, err
			}
		}
	}
	return rootfs.File{}, false, nil
}

func (in Inside) checkLoader(program, loader string, p platforms.Platform) error {
	if loader == "" {
		return nil
	}
	switch f, found, err := in.Stat(loader); {
	case err != nil:
		return Mismatchf("%v", err)
	case !found || !isMachineCode(f):
		return Mismatchf("%s is dynamically linked, and its loader %s is not in the image", program, loader)
	case !f.Code.Fits(p):
		return Mismatchf("the loader %s of %s is %s code", loader, program, f.Code)
	}
	return nil
}

var libraryDir = regexp.MustCompile(`^(/usr(/local)?)?/lib(32|64)?(/[^/]+-linux-[^/]+)?$`)

// LibraryPath returns the image's folders in which a loader looks for libraries.
func (in Inside) LibraryPath(config v1.Config) (dirs []string) {
	for dir := range strings.SplitSeq(process.Getenv(config.Env, "LD_LIBRARY_PATH"), ":") {
		if f, ok, _ := in.Stat(dir); ok && dir != "" {
			dirs = append(dirs, f.Path)
		}
	}
	for f := range in.Files("/") {
		if f.IsDir() && libraryDir.MatchString(f.Path) {
			dirs = append(dirs, f.Path)
		}
	}
	return dirs
}

// CheckLinked refuses a dynamic program whose loader or libraries the image lacks. It returns the libraries that exist
// only outside the loader's default folders. The loader finds those only through a setting such as an rpath.
func (in Inside) CheckLinked(
	program, loader string, libraries []string, config v1.Config, p platforms.Platform,
) (unsearched []string, err error) {
	if err := in.checkLoader(program, loader, p); err != nil || loader == "" {
		return nil, err
	}
	dirs := in.LibraryPath(config)
	found, searched := map[string]string{}, map[string]bool{}
	for f := range in.Files("/") {
		name := path.Base(f.Path)
		if !slices.Contains(libraries, name) {
			continue
		}
		if target, ok, _ := in.Stat(f.Path); ok && isMachineCode(target) && target.Code.Fits(p) {
			found[name] = f.Path
			searched[name] = searched[name] || slices.Contains(dirs, path.Dir(f.Path))
		}
	}
	for _, name := range libraries {
		switch {
		case name == "libc.so" && strings.Contains(loader, "ld-musl-"): // musl's loader is its libc
		case found[name] == "":
			return nil, Mismatchf("%s is dynamically linked, and the image has no %s for %s", program, name, p)
		case !searched[name]:
			unsearched = append(unsearched, found[name])
		}
	}
	return unsearched, nil
}
