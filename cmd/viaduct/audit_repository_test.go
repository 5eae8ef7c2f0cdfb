package main

import (
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAuditSaysWhatItLeftOut(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.write(Files{"k8s/api.yaml": pod("api", "", "both:1"), "k8s/lib/Chart.yaml": "type: library"})
	const reason = "k8s/lib/Chart.yaml: it is a library chart"
	for format, want := range map[string]string{
		"table":      "not audited: " + reason,
		"markdown":   "it is a library chart",
		"html":       reason,
		"json":       `"file": "k8s/lib/Chart.yaml"`,
		"prometheus": "viaduct_not_audited 1\n",
	} {
		Contains(t, s.audit(0, "k8s", "--format", format).stdout, want)
	}
	Contains(t, s.audit(0, "k8s", "--list").stderr, reason)
	Contains(t, s.audit(0, "k8s", "--fix").stderr, reason)
	s.audit(3, "k8s", "--strict")
	s.audit(3, "k8s", "--strict", "--list")
	s.audit(0, "k8s", "--strict", "--exclude", "lib")

	s.write(Files{"k8s/broken.yaml": "kind: Pod\nspec: [\n"})
	out := s.audit(2, "k8s")
	Contains(t, out.stdout, "both:1")
	Contains(t, out.stderr, "k8s/broken.yaml:")
}

func TestAuditDockerfile(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	const last = "\nFROM example.com/both:1\nCOPY --from=build /out /app\n"
	s.write(Files{"img/Dockerfile": "FROM --platform=$BUILDPLATFORM example.com/narrow:1 AS build" + last})
	s.audit(0, "img")
	s.write(Files{"img/Dockerfile": "ARG V=1\nFROM example.com/narrow:$V AS build" + last})
	Contains(t, s.audit(3, "img", "--gaps").stdout, "img/Dockerfile:2")
	s.write(Files{"img/Dockerfile": "FROM example.com/both:1\nCOPY --from=example.com/narrow:1 /a /a\n"})
	Contains(t, s.audit(3, "img", "--gaps").stdout, "img/Dockerfile:2")
	s.write(Files{"img/Dockerfile": "FROM example.com/narrow:1 AS api\nFROM example.com/both:1 AS web\n"})
	Contains(t, s.audit(3, "img", "--strict").stdout, "img/Dockerfile:1: the last stage does not need the stage api")
	s.write(Files{"img/Dockerfile": "FROM --platform=linux/amd64 example.com/both:1\n"})
	Contains(t, s.audit(3, "img").stdout, "it would be emulated")
}

func TestAuditShowsOnlyTheGaps(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.write(Files{"pods.yaml": pod("sound", "", "both:1") + pod("old", "", "narrow:1")})
	out := s.audit(3, "pods.yaml", "--gaps", "--github")
	Contains(t, out.stdout, "pods.yaml:10", "1 of 2 services supported")
	Lacks(t, out.stdout, "both:1")
	Contains(t, out.stdout+out.stderr, "::error file=pods.yaml,line=10")
}

func TestAuditFitsTheTerminal(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.write(Files{"pod.yaml": pod(strings.Repeat("long-", 20)+"name", "", "narrow:1")})
	s.env = append(s.env, "COLUMNS=60")
	table := s.audit(3, "pod.yaml").stdout
	Contains(t, table, "it offers linux/amd64")
	for line := range strings.SplitSeq(table, "\n") {
		Equal(t, line, len(line) <= 60, true)
	}
}

func TestAuditKeepsNamesText(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.write(Files{"pod.yaml": pod(`"a\n::error::b\e[31m"`, "", "narrow:1")})
	for _, flag := range append([]string{"--gaps", "--fix", "--list"}, auditFormats...) {
		if !strings.HasPrefix(flag, "--") {
			flag = "--format=" + flag
		}
		code := 3
		if flag == "--list" {
			code = 0
		}
		out := s.exits(code, "audit", "--mirror=*="+s.proxy.Host, "pod.yaml", flag)
		Lacks(t, "\n"+out.stdout+"\n"+out.stderr, "\n::error::", "\x1b")
	}
}

func TestAnAcceptedGapIsNotItsNamesakes(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.write(Files{
		"k8s/old.yaml":  pod("db", "", "narrow:1"),
		"k8s/new.yaml":  pod("db", "", "narrow:1"),
		"accepted.yaml": "- {workload: Pod/db, file: k8s/old.yaml, reason: it is retired}",
	})
	gaps := s.audit(3, "k8s", "--ignore", "accepted.yaml", "--gaps").stdout
	Contains(t, gaps, "k8s/new.yaml:5")
	Lacks(t, gaps, "k8s/old.yaml")
}
