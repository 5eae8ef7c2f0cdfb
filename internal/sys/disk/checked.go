package disk

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
)

// ErrMismatch means that content is not what its hash promised.
var ErrMismatch = errors.New("the content does not match its hash")

// Checked returns a reader that returns ErrMismatch instead of io.EOF if r's content does not have the given SHA-256.
func Checked(r io.ReadCloser, sha256Hex string) io.ReadCloser {
	return &checked{ReadCloser: r, sum: sha256.New(), want: sha256Hex}
}

type checked struct {
	io.ReadCloser
	sum  hash.Hash
	want string
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.sum.Write(p[:n])
	if errors.Is(err, io.EOF) && hex.EncodeToString(c.sum.Sum(nil)) != c.want {
		return n, fmt.Errorf("%w, sha256:%s", ErrMismatch, c.want)
	}
	return n, err
}
