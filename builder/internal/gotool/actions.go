package gotool

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// ActionsFlag has a go command write down what it did. No other way tells that without loading every package again.
const ActionsFlag = "-debug-actiongraph="

// Action is the compiling of one package.
type Action struct {
	Package string
	ID      string // its first 120 bits, in hex
	BuildID string // the ID, and a hash of the compiled package; empty if there is none
	Ran     bool   // the compiler was started
	Cached  bool   // the cache had it. After a failure, an action may be neither this nor Ran
}

// ReadActions reads the file of ActionsFlag.
func ReadActions(file string) ([]Action, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var graph []struct {
		Mode, Package, ActionID, BuildID string
		Cmd                              []json.RawMessage
	}
	if err := json.Unmarshal(content, &graph); err != nil {
		return nil, fmt.Errorf("reading what go build did: %w", err)
	}
	var actions []Action
	for _, a := range graph {
		id, err := base64.RawURLEncoding.DecodeString(a.ActionID)
		if a.Mode != "build" || err != nil || len(id) < 15 {
			continue
		}
		actions = append(actions, Action{
			Package: a.Package,
			ID:      hex.EncodeToString(id[:15]),
			BuildID: a.BuildID,
			Ran:     len(a.Cmd) > 0,
			Cached:  len(a.Cmd) == 0 && a.BuildID != "",
		})
	}
	if len(actions) == 0 {
		return nil, errors.New("this Go does not tell which packages it used, so its cache cannot be checked")
	}
	return actions, nil
}

// Evict makes the go command's cache forget an action, as a best effort. Other go commands may be running: the
// compiled package itself stays, and a missing entry only costs them a compile.
func Evict(cacheDir string, a Action) {
	dir := filepath.Join(cacheDir, a.ID[:2])
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), a.ID) && strings.HasSuffix(e.Name(), "-a") {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}
