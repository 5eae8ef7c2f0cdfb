package config

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// User is an account to add to an image's /etc/passwd and /etc/group.
type User struct {
	Name     string
	UID, GID int
	Home     string
	IsPlain  bool // only the name and the uid were given
}

var userName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9._-]{0,31}$`)

func (s scope) users(settings PerPlatform) (users []User) {
	for _, keys := range settings.Image.Users {
		switch {
		case s.platform.OS != "linux":
			s.project.warn(keys.At, `%s: "users" has no effect on %s`, s.name, s.platform.OS)
			return nil
		case settings.hasDockerfile():
			s.problem(keys.At, `%s has a Dockerfile, so add its users there, and give it "users: []"`, s.name)
			return nil
		case !keys.Name.set() || !keys.UID.set():
			s.problem(keys.At, "a user needs a name and a uid")
			continue
		}
		u := User{Name: s.text(keys.Name), UID: s.number(keys.UID), IsPlain: !keys.GID.set() && !keys.Home.set()}
		u.GID = s.number(keys.GID.or(keys.UID.Value, keys.UID.At))
		u.Home, _ = s.imagePath(keys.Home.or("/home/"+u.Name, keys.At))
		if !userName.MatchString(u.Name) {
			const rule = `use a letter, and then letters, digits, ".", "_" or "-"`
			s.problem(keys.Name.At, "%q cannot name a user: %s", u.Name, rule)
		} else if strings.ContainsAny(u.Home, ":\r\n") {
			s.problem(keys.Home.At, "%q cannot be a user's home", u.Home)
		}
		users = append(users, u)
	}
	return users
}

func (s scope) number(t text) int {
	value, ok := s.expand(t)
	n, err := strconv.ParseUint(value, 10, 31)
	if ok && err != nil {
		s.problem(t.At, "%q is not a number, such as 1000", value)
	}
	return int(n)
}

// Download is a file to fetch for an image.
type Download struct {
	URL    string
	SHA256 string
	At     Position
	Placement
}

var sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)

func (s scope) downloads(settings []fileSettings) (downloads []Download) {
	for _, f := range settings {
		if !f.URL.set() {
			if f.SHA256 != nil {
				s.problem(f.At, `"sha256" applies only to a file with a url`)
			}
			continue
		}
		if !f.Dst.set() || f.Src.set() || f.From.set() {
			s.problem(f.At, `a file with a url needs a dst, and takes neither "src" nor "from"`)
			continue
		}
		u := s.webAddress(f.URL)
		if u == nil {
			s.problem(f.URL.At, "%s has no url for %s", s.name, s.platform)
			continue
		}
		d := Download{URL: u.String(), SHA256: s.hashFor(f), At: f.URL.At, Placement: s.placement(f)}
		if d.Into {
			d.Dst = path.Join(d.Dst, path.Base(path.Join("/", u.Path)))
		}
		downloads = append(downloads, d)
	}
	return downloads
}

// hashFor returns the SHA-256 that a download must have on the scope's platform.
func (s scope) hashFor(f fileSettings) string {
	found := f.SHA256[""]
	for _, key := range slices.Sorted(maps.Keys(f.SHA256)) { // "linux" sorts first, so "linux/arm64" overrides it
		if key != "" && matchesAny(s.project.patterns(list{{key, f.SHA256[key].At}}), s.platform) {
			found = f.SHA256[key]
		}
	}
	hash := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s.text(found))), "sha256:")
	if !found.set() {
		s.problem(f.At, "a file with a url needs its sha256, and none is given for %s", s.platform)
	} else if !sha256Hex.MatchString(hash) {
		s.problem(found.At, "%.80q is not a SHA-256 hash of 64 hex digits", hash)
	}
	return hash
}
