package owned

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// StampsKey holds the size and time of each listed file as the last run left it. A run that was killed leaves none.
const StampsKey = PrivateDir + "/stamps.json"

const gone = "gone"

func stampOf(file string) string {
	info, err := os.Lstat(file)
	if err != nil {
		return gone
	}
	return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano())
}

// Stamp notes how the listed files of a folder are now.
func Stamp(dir string) error {
	stamps := map[string]string{}
	for _, key := range listedKeys(dir) {
		stamps[key] = stampOf(filepath.Join(dir, filepath.FromSlash(key)))
	}
	content, err := json.Marshal(stamps)
	if err != nil {
		return err
	}
	return disk.Write(filepath.Join(dir, filepath.FromSlash(StampsKey)), bytes.NewReader(content))
}

func listedKeys(dir string) (keys []string) {
	list, _ := os.ReadFile(filepath.Join(dir, filepath.FromSlash(ListKey))) // without it, only records tell
	for line := range strings.Lines(string(list)) {
		if key, whole := strings.CutSuffix(line, "\n"); whole && filepath.IsLocal(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// readList enters the listed files that are unchanged. The user may have taken a changed file's name,
// so such a file is entered only if a record names it too.
func (s *Set) readList() {
	var stamps map[string]string
	content, _ := os.ReadFile(s.path(StampsKey))
	_ = json.Unmarshal(content, &stamps) // a run that was killed leaves none, and then the names must do
	for _, key := range listedKeys(s.dir) {
		file := s.path(key)
		stamp, isStamped := stamps[key]
		now := stampOf(file)
		if !isStamped || now == stamp || now == gone || s.isRecorded(file) {
			s.listed[file] = true
		}
	}
}
