package cache

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func open(t *testing.T, dir string) *Cache {
	c := Must(Open(t.Context(), dir))
	t.Cleanup(c.Close)
	return c
}

func TestKey(t *testing.T) {
	// If this changes, every cache goes cold, and no earlier release's binary is reused.
	Equal(t, "key", Key("a", 1), Sum("[\"a\",1]\n"))

	type holder struct{ Env map[string][]string }
	raw := func(text string) string { return Key(holder{Env: map[string][]string{"A": {text}}}) }
	Equal(t, "text that is not UTF-8 is told apart", raw("\xe8") != raw("\xe9"), true)
}

func TestDamageIsAMiss(t *testing.T) {
	dir := t.TempDir()
	c := open(t, dir)
	Check(t, WriteNote(c, "a", "kept"))
	note, _ := ReadNote[string](c, "a")
	Equal(t, "a sound note", note, "kept")

	saved := string(Must(os.ReadFile(filepath.Join(dir, notesDir, "a"))))
	Write(t, filepath.Join(dir, notesDir), Files{"a": strings.Replace(saved, "kept", "kepT", 1), "b": saved, "c": "x"})
	for _, key := range []string{"a", "b", "c"} {
		_, ok := ReadNote[string](c, key)
		Equal(t, "note "+key+" is read", ok, false)
	}

	digest, _, err := c.Keep(strings.NewReader("blob"))
	Check(t, err)
	Equal(t, "a later run has the blob", open(t, dir).HasBlob(digest), true)
	Write(t, filepath.Join(dir, blobsDir), Files{digest.Hex: "blub"})
	Equal(t, "a later run has the damaged blob", open(t, dir).HasBlob(digest), false)
}

func TestTrimTakesTheOldestOnceNoRunIsGoing(t *testing.T) {
	dir := t.TempDir()
	old, recent, foreign := "blobs/"+Sum("old"), "notes/"+Sum("recent"), "blobs/mine.txt"
	Write(t, dir, Files{old: "12345", recent: "1234", foreign: "123"})
	Check(t, os.Chtimes(filepath.Join(dir, old), time.Time{}, time.Unix(1, 0)))

	running := Must(Open(t.Context(), dir))
	Check(t, Trim(t.Context(), dir, 5))
	Equal(t, "during a run", Must(Measure(dir)), Usage{Entries: 2, Bytes: 9})
	running.Close()
	Check(t, Trim(t.Context(), dir, 5))
	Equal(t, "after it", Must(Measure(dir)), Usage{Entries: 1, Bytes: 4})

	Check(t, Trim(t.Context(), dir, 0))
	Equal(t, "a file that is not ours", string(Must(os.ReadFile(filepath.Join(dir, foreign)))), "123")
}

func TestHasIntactNoticesDamage(t *testing.T) {
	dir := t.TempDir()
	c := open(t, dir)
	digest, _, err := c.Keep(strings.NewReader("blob"))
	Check(t, err)
	checksum := NewChecksum()
	Must(checksum.Write([]byte("blob")))
	Equal(t, "the blob as written", c.HasIntact(digest, checksum.Sum32()), true)
	Write(t, filepath.Join(dir, blobsDir), Files{digest.Hex: "blub"})
	Equal(t, "the damaged blob", c.HasIntact(digest, checksum.Sum32()), false)
}
