package check

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/artifact/cosign"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
)

// checksums compares the list as it is served with the record's hashes, which the checks of the files compare with
// their content. So a signature of the list covers every file.
func (in *files) checksums(ctx context.Context, list record.File) error {
	got, err := in.get(ctx, list)
	if err != nil {
		return err
	}
	// A page that renames files has a list of its own, which the store holds under another name.
	hasPageNames := in.IsPage || list.PageName != "" && list.PageName != list.Name
	wanted := map[string]string{}
	for _, f := range in.release.Files {
		if f.IsListed() {
			wanted[Server{IsPage: hasPageNames}.nameOf(f)] = f.SHA256
		}
	}
	var wrong []string
	for line := range strings.Lines(string(got.content)) {
		hash, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		if want, isWanted := wanted[name]; !isWanted || want != hash {
			wrong = append(wrong, name)
		}
		delete(wanted, name)
	}
	wrong = append(wrong, slices.Sorted(maps.Keys(wanted))...)
	if len(wrong) > 0 {
		return verify.Mismatchf("it disagrees with the release's files on %s", strings.Join(suggest.Few(wrong), ", "))
	}
	return nil
}

// ownChecksum checks that a .sha256 holds the hash of its file. It passes any other file.
func (in *files) ownChecksum(f record.File, content []byte) error {
	if !f.Checksum {
		return nil
	}
	hashed, found := in.find(func(other record.File) bool { return other.Name+record.ChecksumSuffix == f.Name })
	if !found || strings.TrimSpace(string(content)) != hashed.SHA256 {
		return verify.Mismatchf("it does not hold the hash of its file")
	}
	return nil
}

func isBundle(f record.File) bool {
	return f.Kind == record.KindSignature || f.Kind == record.KindFileSignature || f.IsSignedProvenance()
}

// signatures has cosign judge the bundle of each list of checksums, that of each other file that has one, and
// any signed provenance of the files.
func (in *files) signatures() (checks []Check) {
	list, hasList := in.find(func(f record.File) bool { return f.Kind == record.KindChecksums })
	if !hasList && slices.ContainsFunc(in.Files, record.File.IsContent) {
		item := Item{Place: in.Place, Kind: "signature", Name: record.ChecksumsName}
		return []Check{Known(item, verify.Mismatchf("the files have no checksums, and so no signature"))}
	}
	_, isSigned := in.find(record.File.IsSignedProvenance)
	for _, f := range in.Files {
		beside, _ := in.release.File(f.Signature().Name) // a file of the user's may have that name too
		switch {
		case f.Kind == record.KindChecksums, isBundle(beside):
			checks = append(checks, in.check("signature", f, in.signature))
		case f.IsSignedProvenance():
			judge := func(ctx context.Context, bundle record.File) error {
				return in.judge(ctx, list, bundle, in.consumer.Verifier.FileProvenance)
			}
			checks = append(checks, in.check("signed provenance", f, judge))
		case f.Kind == record.KindProvenance && !isSigned:
			item := Item{Place: in.Place, Kind: "signed provenance", Name: in.nameOf(f)}
			checks = append(checks, Known(item, Note("there is none; cosign before 2.6 cannot sign it")))
		}
	}
	return checks
}

func (in *files) signature(ctx context.Context, signed record.File) error {
	bundle, found := in.find(func(f record.File) bool { return f.Name == signed.Signature().Name })
	if !found {
		return verify.Mismatchf("it is not signed")
	}
	return in.judge(ctx, signed, bundle, in.consumer.Verifier.File)
}

// judge gives cosign a file and its bundle, both as this server serves them.
func (in *files) judge(
	ctx context.Context, f, bundle record.File, verify func(context.Context, cosign.Content, []byte) error,
) error {
	signed, err := in.get(ctx, f)
	if err != nil {
		return err
	}
	signature, err := in.get(ctx, bundle)
	if err != nil {
		return err
	}
	content := cosign.Bytes(signed.content)
	if !isKept(f) { // it is read again, and must be the file that was checked
		content = func(read func(io.Reader) error) error {
			checked := func(r io.Reader) error { return read(disk.Checked(io.NopCloser(r), signed.sha256)) }
			return in.Download(ctx, f, checked)
		}
	}
	return verify(ctx, content, signature.content)
}
