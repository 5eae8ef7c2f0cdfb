package platforms

// Universal is the architecture of a macOS program that holds the code for both amd64 and arm64.
const Universal = "universal"

// IsUniversal reports whether p is darwin/universal.
func (p Platform) IsUniversal() bool { return p == Platform{OS: "darwin", Arch: Universal} }

// Halves returns the platforms that the go command must build for: two for darwin/universal, and else p alone.
func (p Platform) Halves() []Platform {
	if !p.IsUniversal() {
		return []Platform{p}
	}
	return []Platform{{OS: p.OS, Arch: "amd64"}, {OS: p.OS, Arch: "arm64"}}
}
