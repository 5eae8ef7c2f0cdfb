package bundle

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

var (
	notOnWindows = regexp.MustCompile(`[<>:"\\|?*\x00-\x1f]|[. ]$`)
	deviceName   = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com[1-9]|lpt[1-9]) *(\.|$)`)
)

// CheckForWindows fails for the first of the paths that Windows could not unpack. They must include every folder.
func CheckForWindows(paths []string) error {
	spellings := map[string]string{}
	for _, name := range paths {
		name = strings.TrimPrefix(name, "/")
		base := path.Base(name)
		other, isTaken := spellings[strings.ToLower(name)]
		switch {
		case notOnWindows.MatchString(base):
			character := notOnWindows.FindString(base)
			return fmt.Errorf("%q cannot be unpacked on Windows, because of its %q", name, character)
		case deviceName.MatchString(base):
			return fmt.Errorf("%q cannot be unpacked on Windows, where it names a device", name)
		case isTaken:
			return fmt.Errorf("%q cannot be unpacked on Windows beside %q, which differs only in case", name, other)
		}
		spellings[strings.ToLower(name)] = name
	}
	return nil
}
