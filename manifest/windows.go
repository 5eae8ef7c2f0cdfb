package manifest

import (
	"archive/tar"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"time"
)

func windowsRoot(name string) *tar.Header {
	return &tar.Header{Name: name, Typeflag: tar.TypeDir, Mode: 0o755, ModTime: time.Unix(0, 0), Format: tar.FormatPAX}
}

// windowsHeader puts a file under Files/ and gives it an owner. Windows does not run a file that has no owner.
func windowsHeader(f File) (*tar.Header, error) {
	f.Path = "/Files" + f.Path
	f.Capabilities = nil
	h, err := unixHeader(f)
	if err != nil {
		return nil, err
	}
	h.PAXRecords = map[string]string{"MSWINDOWS.rawsd": base64.StdEncoding.EncodeToString(ownedByUsers())}
	return h, nil
}

// ownedByUsers is a self-relative security descriptor whose owner and group are
// BUILTIN\Users, S-1-5-32-545.
func ownedByUsers() []byte {
	le := binary.LittleEndian
	sid := le.AppendUint32(le.AppendUint32([]byte{1, 2, 0, 0, 0, 0, 0, 5}, 32), 545)
	const revision, selfRelative, headerSize = 1, 0x8000, 20
	header := le.AppendUint16([]byte{revision, 0}, selfRelative)
	for _, offset := range []int{headerSize, headerSize + len(sid), 0, 0} { // owner, group, SACL, DACL
		header = le.AppendUint32(header, uint32(offset))
	}
	return slices.Concat(header, sid, sid)
}
