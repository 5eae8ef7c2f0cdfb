package diff

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/platforms"
)

// Limits on one layer or archive.
const (
	maxMembers    = 500_000
	maxMemberSize = 8 << 30
	maxTextSize   = 1 << 20
)

// listing holds the files of a layer or an archive, by path.
type listing map[string]member

// member is one file. Its fields are exported for the cache.
type member struct {
	Sum     string
	Size    int64
	Mode    string            // with the owner, any link's target and any capabilities
	Go      map[string]string // the version and the build's settings; nil unless it is a Go program
	Modules map[string]string
	Text    string // kept only for charts and rendered assets
}

// remembered returns a listing from this run or from the cache, or else reads it. key holds the content's digest.
func (c *comparison) remembered(key string, read func() (listing, error)) (listing, error) {
	return c.listings.Get(key, func() (listing, error) {
		if c.options.Cache == nil {
			return read()
		}
		noteKey := cache.Key("diff listing 1", key)
		if listed, ok := cache.ReadNote[listing](c.options.Cache, noteKey); ok {
			return listed, nil
		}
		c.options.Log.Once("reading the layers and files that differ")
		listed, err := read()
		if err == nil {
			_ = cache.WriteNote(c.options.Cache, noteKey, listed) // it only saves time
		}
		return listed, err
	})
}

func listLayer(layer v1.Layer) (listing, error) {
	stream, err := layer.Uncompressed()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return listTar(stream, "/", false)
}

func listTar(stream io.Reader, root string, keepText bool) (listing, error) {
	listed := listing{}
	for archive := tar.NewReader(stream); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // the digest is checked at the end
			return listed, err
		}
		if err != nil {
			return nil, err
		}
		if len(listed) >= maxMembers || h.Size > maxMemberSize {
			return nil, fmt.Errorf("it holds more than %d files, or one above %d GiB", maxMembers, maxMemberSize>>30)
		}
		m, err := readMember(archive, keepText)
		if err != nil {
			return nil, err
		}
		m.Mode = modeOf(h)
		listed[path.Join(root, h.Name)] = m
	}
}

func modeOf(h *tar.Header) string {
	mode := fmt.Sprintf("%s %d:%d", h.FileInfo().Mode(), h.Uid, h.Gid)
	if h.Linkname != "" {
		mode += " to " + h.Linkname
	}
	if capabilities := h.PAXRecords["SCHILY.xattr.security.capability"]; capabilities != "" {
		mode += fmt.Sprintf(" capabilities %x", capabilities)
	}
	return mode
}

// listArchive lists a tar.gz or a zip file.
func listArchive(file *os.File, size int64, keepText bool) (listing, error) {
	if stream, err := gzip.NewReader(io.NewSectionReader(file, 0, size)); err == nil {
		return listTar(stream, "", keepText)
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, fmt.Errorf("it is no tar.gz, and no zip file: %w", err)
	}
	listed := listing{}
	for _, f := range archive.File {
		content, err := f.Open()
		if err != nil {
			return nil, err
		}
		m, err := readMember(io.LimitReader(content, maxMemberSize), keepText)
		if err := errors.Join(err, content.Close()); err != nil {
			return nil, err
		}
		m.Mode = f.Mode().String()
		listed[path.Clean(f.Name)] = m
	}
	return listed, nil
}

// readMember hashes a file, and reads what the go command has written into it if it is a program.
func readMember(content io.Reader, keepText bool) (m member, err error) {
	buffered := bufio.NewReaderSize(content, platforms.HeaderSize)
	head, err := buffered.Peek(platforms.HeaderSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return m, err
	}
	sum := sha256.New()
	hashed := io.TeeReader(buffered, sum)
	var text bytes.Buffer
	if _, isCode := platforms.Identify(head); isCode {
		err = spooled(hashed, func(file *os.File, size int64) error {
			m = describeProgram(file)
			m.Size = size
			return nil
		})
	} else {
		if keepText {
			hashed = io.TeeReader(hashed, &text)
		}
		m.Size, err = io.Copy(io.Discard, hashed)
	}
	if m.Size <= maxTextSize {
		m.Text = text.String()
	}
	m.Sum = hex.EncodeToString(sum.Sum(nil))
	return m, err
}

// spooled copies content to a temporary file, for a reader that must seek.
func spooled(content io.Reader, use func(file *os.File, size int64) error) error {
	file, err := os.CreateTemp("", "viaduct-diff-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := io.Copy(file, content)
	if err != nil {
		return err
	}
	return use(file, size)
}

func describeProgram(file io.ReaderAt) member {
	info, err := buildinfo.Read(file)
	if err != nil { // another language's, or packed
		return member{}
	}
	m := member{Go: map[string]string{goVersion: info.GoVersion}, Modules: map[string]string{}}
	for _, s := range info.Settings {
		// These follow from the commit, the version or the Go version.
		if !strings.HasPrefix(s.Key, "vcs") && s.Key != "-ldflags" && s.Key != "DefaultGODEBUG" {
			m.Go[s.Key] = s.Value
		}
	}
	for _, dep := range info.Deps {
		m.Modules[dep.Path] = dep.Version
		if dep.Replace != nil {
			m.Modules[dep.Path] = strings.TrimSpace(dep.Replace.Path + " " + dep.Replace.Version)
		}
	}
	return m
}
