package config

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
)

// Smoke describes the smoke test of a target's program.
type Smoke struct {
	Args     []string
	Expect   string
	Timeout  time.Duration
	Optional bool
}

func (s scope) smoke(keys smokeSettings) *Smoke {
	if !keys.Enabled.On {
		return nil
	}
	return &Smoke{
		Args:     s.list(keys.Args),
		Expect:   s.text(keys.Expect),
		Timeout:  s.duration(keys.Timeout.or("30s", keys.At)),
		Optional: keys.Optional.On,
	}
}

func (s scope) duration(t text) time.Duration {
	value, ok := s.expand(t)
	d, err := time.ParseDuration(value)
	if ok && (err != nil || d <= 0) {
		s.problem(t.At, "%q is not a length of time, such as 30s or 5m", value)
	}
	return d
}

// Sign returns how the project signs, or nil if it does not.
func (p *Project) Sign() (*record.Sign, error) { return p.sign(), p.err() }

func (p *Project) sign() *record.Sign {
	keys := p.settings.Attest.Sign
	if !keys.Enabled.On {
		return nil
	}
	sign := &record.Sign{Key: p.top().text(keys.Key), Args: p.top().stored(keys.Args)}
	sign.AllFiles = keys.Files.Value == "all"
	if keys.Files.set() && !sign.AllFiles && keys.Files.Value != "checksums" {
		p.problems.Add(keys.Files.At, `"files" is checksums or all, not %.40q`, keys.Files.Value)
	}
	if strings.Contains(sign.Key, "PRIVATE KEY") {
		p.problems.Add(keys.Key.At, "this is the key itself; name its file, or its variable as env://NAME")
	}
	for _, arg := range keys.Args {
		if secretFlag.MatchString(arg.Value) {
			p.problems.Add(arg.At, "these arguments are stored in shard records, so they cannot hold a secret; "+
				"cosign reads --some-flag from COSIGN_SOME_FLAG too")
		} else if !strings.HasPrefix(arg.Value, "-") && !strings.HasPrefix(arg.Value, "{{") {
			p.problems.Add(arg.At, "write each of cosign's flags as one item, --name=value")
		}
	}
	return sign
}

var secretFlag = regexp.MustCompile(`^--(registry-password|registry-token|identity-token=eyJ)`)

// addGates adds the attestations, the gates and the payload to a plan.
func (p *Project) addGates(plan *record.Spec, taken names) {
	s := p.top()
	attest := p.settings.Attest
	plan.Attest = record.Attest{Provenance: attest.Provenance.On, Sign: p.sign()}
	for _, format := range s.words(list(attest.SBOM)) {
		on, isFlag := parseFlag(format.Value)
		switch name := strings.ToLower(format.Value); {
		case on || name == "cyclonedx":
			plan.Attest.SBOM = true
		case name == "spdx":
			plan.Attest.SPDX = true
		case !isFlag:
			p.problems.Add(format.At, "attest.sbom must be true, false, cyclonedx or spdx, not %.40q", format.Value)
		}
	}
	for _, keys := range p.settings.Gates {
		if len(keys.Run) == 0 {
			p.problems.Add(keys.At, `a gate needs "run": a program and its arguments`)
		}
		plan.Gates = append(plan.Gates, record.Gate{
			Run:     s.stored(keys.Run),
			Timeout: s.duration(keys.Timeout.or("10m", keys.At)),
		})
	}
	if keys := p.settings.Payload; keys.At.Line > 0 {
		p.addPayload(plan, keys, taken)
	}
}

func (p *Project) addPayload(plan *record.Spec, keys payloadSettings, taken names) {
	s := p.top()
	s.name = s.text(keys.Name)
	plan.Payload = &record.ComponentSpec{
		Name:        s.name,
		Repository:  s.name,
		Tags:        s.releaseTags(),
		Annotations: s.annotations(PerPlatform{}, plan.Source),
	}
	at := keys.Name.or("", keys.At).At
	if registry.CheckRepository(s.name) != nil || slices.Contains(p.ComponentNames(), s.name) {
		p.problems.Add(at, "the payload needs a name in lower case that differs from every component's name")
		return
	}
	taken.take("repository", s.name, "the payload", at)
	if !slices.ContainsFunc(plan.Components, hasLinuxImage) {
		p.problems.Add(at, "a payload needs a component with a Linux image")
	}
}

func hasLinuxImage(c record.ComponentSpec) bool {
	return slices.ContainsFunc(c.Targets, func(t record.TargetSpec) bool { return t.Image && t.Platform.OS == "linux" })
}

// stored expands arguments that are stored in shard records. It refuses .Env, whose values may be secrets.
func (s scope) stored(args list) []string {
	for _, arg := range args {
		if strings.Contains(arg.Value, "{{") && strings.Contains(arg.Value, ".Env") {
			s.problem(arg.At, "these arguments are stored in shard records, so they cannot use .Env; "+
				"the program inherits the environment")
		}
	}
	return s.list(args)
}
