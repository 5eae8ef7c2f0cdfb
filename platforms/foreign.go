package platforms

import "slices"

// IsForeign reports whether c is an executable or a shared library that p cannot run.
// WebAssembly and indirect code are never foreign. Nor is 32-bit code on a 64-bit platform that can run it.
func (c Code) IsForeign(p Platform) bool {
	// XCOFF and Plan 9 have magic numbers so short that data files match them.
	if c.Indirect || !slices.Contains([]string{"ELF", "PE", "Mach-O"}, c.Format) {
		return false
	}
	fits := func(arch string) bool { return c.Fits(Platform{OS: p.OS, Arch: arch}) }
	return !c.Fits(p) && !slices.ContainsFunc(narrowArchs(p), fits)
}

// narrowArchs returns the 32-bit architectures whose programs run on p.
func narrowArchs(p Platform) []string {
	switch {
	case p.Arch == "amd64":
		return []string{"386"}
	case p.Arch == "arm64" && p.OS == "windows":
		return []string{"arm", "386"}
	case p.Arch == "arm64":
		return []string{"arm"}
	}
	return nil
}
