// Package universal joins macOS programs for several architectures into one file.
package universal

import (
	"debug/macho"
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// Slice is a Mach-O program for one architecture.
type Slice struct {
	Size int64
	Open func() (io.ReadCloser, error)
}

// Each slice starts on a page of an arm64 Mac, which has 2^14 bytes.
const (
	alignBits = 14
	alignment = 1 << alignBits
)

// Write writes a universal binary that holds the slices unchanged, so that their signatures stay valid.
func Write(w io.Writer, slices ...Slice) error {
	header := binary.BigEndian.AppendUint32(nil, macho.MagicFat)
	header = binary.BigEndian.AppendUint32(header, uint32(len(slices)))
	offsets := make([]int64, len(slices))
	end := int64(alignment)
	for i, s := range slices {
		offsets[i] = (end + alignment - 1) / alignment * alignment
		end = offsets[i] + s.Size
		if end > math.MaxUint32 {
			return fmt.Errorf("a universal binary holds at most 4 GiB, and this one needs %d bytes", end)
		}
		own, err := s.header()
		if err != nil {
			return err
		}
		for _, field := range []uint32{uint32(own.Cpu), own.SubCpu, uint32(offsets[i]), uint32(s.Size), alignBits} {
			header = binary.BigEndian.AppendUint32(header, field)
		}
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	written := int64(len(header))
	for i, s := range slices {
		if err := s.copy(w, offsets[i]-written); err != nil {
			return err
		}
		written = offsets[i] + s.Size
	}
	return nil
}

func (s Slice) header() (h macho.FileHeader, err error) {
	content, err := s.Open()
	if err != nil {
		return h, err
	}
	defer content.Close()
	if err := binary.Read(content, binary.LittleEndian, &h); err != nil {
		return h, err
	}
	if h.Magic != macho.Magic64 {
		return h, fmt.Errorf("only Mach-O programs can be joined, and this file starts with %#x", h.Magic)
	}
	return h, nil
}

func (s Slice) copy(w io.Writer, padding int64) error {
	content, err := s.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if _, err := w.Write(make([]byte, padding)); err != nil {
		return err
	}
	_, err = io.Copy(w, content)
	return err
}
