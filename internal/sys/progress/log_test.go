package progress

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// printed returns what a Log with the options writes while report runs.
func printed(o Options, report func(*Log)) string {
	var out strings.Builder
	report(New(&out, o))
	return out.String()
}

func reportAllKinds(l *Log) {
	l.Info("info")
	l.Detail("detail")
	for range 2 {
		l.Once("once")
		l.Warn("careful")
	}
}

func TestOptionsSelectTheOutput(t *testing.T) {
	for options, want := range map[Options]string{
		{}:                          "info\nonce\nwarning: careful\n",
		{Verbose: true}:             "info\ndetail\nonce\nwarning: careful\n",
		{Quiet: true}:               "warning: careful\n",
		{Quiet: true, Color: true}:  "\x1b[33mwarning:\x1b[0m careful\n",
		{Quiet: true, GitHub: true}: "::warning::careful\n",
	} {
		Equal(t, "output", printed(options, reportAllKinds), want)
	}
}

var twoTargets = []Target{{Component: "app", Platform: "linux/amd64"}, {Component: "app", Platform: "linux/arm64"}}

func buildOneOfTwo(l *Log) {
	defer l.Watch(twoTargets)()
	l.Stage(Compiling, "linux/amd64", "", "app")
	l.Sent("linux/amd64", "app", 1, 2)
	l.Stage(Done, "linux/amd64", "built, 1 MB", "app")
}

func TestANilLogDoesNotPanic(*testing.T) {
	reportAllKinds(nil)
	buildOneOfTwo(nil)
}

func TestUntrustedTextCannotIssueCommands(t *testing.T) {
	const text = "a\n::add-mask::b\r::stop-commands::c\x1b[2J ##[error]d"
	for name, report := range map[string]func(*Log){
		"Info":     func(l *Log) { l.Info("%s", text) },
		"Warn":     func(l *Log) { l.Warn("%s", text) },
		"Error":    func(l *Log) { l.Error(text) },
		"Stage":    func(l *Log) { l.Stage(Done, "linux/amd64", text, "app") },
		"Annotate": func(l *Log) { l.Annotate(text, 1, 1, text) },
		"Lines":    func(l *Log) { Must(io.WriteString(l.Lines(""), text+"\n")) },
	} {
		t.Run(name, func(t *testing.T) {
			onGitHub := printed(Options{GitHub: true}, report)
			Contains(t, onGitHub, "add-mask")
			Lacks(t, onGitHub+printed(Options{}, report), "\n::", "\r", "\x1b", "##[")
		})
	}
}

func TestAnnotate(t *testing.T) {
	annotate := func(l *Log) {
		l.Annotate("a,line=9::.yaml", 3, 0, "100%0A\nsecond line")
		l.Annotate("", 0, 0, "no file")
	}
	const want = "::error file=a%2Cline=9%3A%3A.yaml,line=3,col=1::100%250A%0Asecond line\n::error::no file\n"
	Equal(t, "on GitHub", printed(Options{GitHub: true}, annotate), want)
	Equal(t, "elsewhere", printed(Options{}, annotate), "")
}

func TestLinesJoinsWritesEvenWhenQuiet(t *testing.T) {
	got := printed(Options{Quiet: true}, func(l *Log) {
		w := l.Lines("gate: ")
		for _, part := range []string{"o", "ne\r\ntwo\nth", "ree"} {
			Must(io.WriteString(w, part))
		}
		Check(t, w.Close())
	})
	Equal(t, "output", got, "gate: one\ngate: two\ngate: three\n")
}

func TestWatchPrintsLinesInCI(t *testing.T) {
	const lines = "compiling app for linux/amd64\napp linux/amd64: built, 1 MB\n"
	const grouped = "::group::Building 2 targets\n" + lines + "::endgroup::\n"
	Equal(t, "plain", printed(Options{}, buildOneOfTwo), lines)
	Equal(t, "on GitHub", printed(Options{GitHub: true}, buildOneOfTwo), grouped)
	Equal(t, "quiet", printed(Options{GitHub: true, Quiet: true}, buildOneOfTwo), "")
}

func TestWatchBreaksALongSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := printed(Options{}, func(l *Log) {
			defer l.Watch(twoTargets)()
			l.Stage(Testing, "linux/arm64", "", "app")
			time.Sleep(heartbeat + time.Second) // on the fake clock of synctest
		})
		Equal(t, "output", got, "still working after 30s: 0 of 2 targets done, 1 testing\n")
	})
}

func TestMarkdownTableKeepsCellsAsText(t *testing.T) {
	got := MarkdownTable([][]string{{"name"}, {"a|b\n<i> https://x www.y"}})
	Equal(t, "table", got, "| name |\n|---|\n"+`| a\|b \<i\> https\://x www\.y |`+"\n")
}
