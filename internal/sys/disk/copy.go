package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// CopyTo writes a new file, for a program that reads only files.
func CopyTo(file string, open func() (io.ReadCloser, error), mode fs.FileMode) error {
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}
