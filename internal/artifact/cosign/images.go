package cosign

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// Flags that "cosign sign" takes, and "cosign attest" refuses.
var signFlags = strings.Fields(`--annotations -a --attachment= --output-certificate --output-payload --output-signature
	--payload --recursive -r --registry-referrers-mode --sign-container-identity --upload`)

// Written is a signature or an attestation that cosign has reported as stored in a registry.
type Written struct {
	subject record.Subject
	kind    Predicate
	before  Found
}

// lacking returns the subjects that have no statement of this kind from this signer yet.
func (s Signer) lacking(ctx context.Context, kind Predicate, subjects ...record.Subject) ([]Written, error) {
	all, err := parallel.Map(ctx, subjects, func(ctx context.Context, subject record.Subject) (Written, error) {
		found, err := s.look(ctx, subject, kind)
		return Written{subject: subject, kind: kind, before: found}, err
	})
	return slices.DeleteFunc(all, func(w Written) bool { return w.before.Ours > 0 }), err
}

// Sign signs each manifest that lacks our signature. All subjects must be in one registry.
func (s Signer) Sign(ctx context.Context, subjects []record.Subject) ([]Written, error) {
	due, err := s.lacking(ctx, signature, subjects...)
	if err != nil || len(due) == 0 {
		return nil, err
	}
	args := slices.Concat([]string{"sign", "--annotations=" + SignerKey + "=" + s.ID}, s.flags)
	return due, s.runOn(ctx, due, args)
}

// Attest signs a predicate about a manifest, unless this signer has already signed one of its type. The predicate
// must hold the signer's ID.
func (s Signer) Attest(ctx context.Context, subject record.Subject, kind Predicate, content []byte) ([]Written, error) {
	due, err := s.lacking(ctx, kind, subject)
	if err != nil || len(due) == 0 {
		return nil, err
	}
	return due, withFile(content, func(file string) error {
		args := []string{"attest", kind.typeFlag(), "--predicate=" + file}
		return s.runOn(ctx, due, append(args, s.flagsWithout(signFlags)...))
	})
}

func (s Signer) runOn(ctx context.Context, due []Written, args []string) error {
	env, err := s.access(due[0].subject.Repository)
	if err != nil {
		return err
	}
	for _, w := range due {
		args = append(args, w.subject.String())
	}
	_, err = s.tool.run(ctx, env, args...)
	return err
}

// listingLag is how long a registry may take to list a new signature. Quay answers from a cache for a minute.
const listingLag = 75 * time.Second

// ReadBack waits until the registry lists everything that was written, so that a rerun does not sign again.
func (s Signer) ReadBack(ctx context.Context, written []Written) error {
	deadline := time.Now().Add(listingLag)
	return parallel.Each(ctx, written, func(ctx context.Context, w Written) error { return s.await(ctx, w, deadline) })
}

func (s Signer) await(ctx context.Context, w Written, deadline time.Time) error {
	repo, err := s.home(w.subject)
	if err != nil {
		return err
	}
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		found, err := s.find(ctx, repo, w.subject.Digest, w.kind)
		// If cosign drops our ID and the certificate has an unexpected name, our signature counts as another signer's.
		if err != nil || found.Ours > 0 || found.Others > w.before.Others {
			return err
		}
		mayCome := repo.HasReferrersAPI() && time.Now().Before(deadline)
		if !mayCome && repo.String() == w.subject.Repository {
			return fmt.Errorf("cosign succeeded, but the registry has no signature of %s", w.subject)
		}
		if !mayCome {
			s.tool.Log.Warn("cosign has signed %s, but %s does not list the signature; a rerun may sign again",
				w.subject, repo)
			return nil
		}
		s.tool.Log.Once("waiting for %s to list the new signatures", hostOf(repo.String()))
		if err := network.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
