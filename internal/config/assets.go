package config

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/manifest"
)

func (p *Project) addAssets(plan *Plan, taken names) (trials []trial) {
	for _, keys := range p.settings.Assets {
		if keys.Src.set() == keys.Render.set() {
			p.problems.Add(keys.At, `an asset needs either "src" or "render"`)
			continue
		}
		name, ok := p.top().expand(keys.Name)
		name = strings.TrimSpace(name)
		switch {
		case !ok || keys.Name.set() && name == "":
		case keys.Src.set():
			p.aboutFiles(func() { p.addCopied(plan, keys, name, taken) })
		default:
			trials = append(trials, p.addRendered(plan, keys, name, taken)...)
		}
	}
	return trials
}

func (a asset) owner(src string) string { return ownerAt("the asset "+src, a.At) }

// ownerAt describes an item for a message. The position tells apart two items that are written alike.
func ownerAt(what string, at Position) string {
	return fmt.Sprintf("%s (at %d:%d)", what, at.Line, at.Column)
}

func (p *Project) addCopied(plan *Plan, keys asset, name string, taken names) {
	src, ok := p.top().expand(keys.Src)
	if !ok {
		return
	}
	if src != "" && isDir(p.path(p.Dir, src)) {
		p.problems.Add(keys.Src.At, "%s is a folder; name a file, or its files as %s", src, path.Join(src, "*"))
		return
	}
	found, err := p.collect(src, Placement{Dst: "/", Into: true}, keys.Ignored)
	if err != nil {
		p.fileProblem(keys.Src.At, "%v", err)
	}
	found = slices.DeleteFunc(slices.Clone(found), func(f manifest.File) bool { return f.Mode.IsDir() })
	if name != "" && len(found) > 1 {
		p.problems.Add(keys.Name.At, "%s matches %d files, which cannot share one name", src, len(found))
		return
	}
	for _, file := range found {
		f := record.TopFile(cmp.Or(name, path.Base(file.Path)), record.KindAsset)
		f.Size = file.Size
		f.SHA256, err = hashOf(file.Open)
		if err != nil {
			p.problems.Add(keys.Src.At, "%v", err)
		} else if taken.takeTopFile(f.Name, keys.owner(file.Path[1:]), keys.At) {
			plan.give(f, file.Open)
		}
	}
}

func hashOf(open Opener) (string, error) {
	r, err := open()
	if err != nil {
		return "", err
	}
	defer r.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, r)
	return hex.EncodeToString(sum.Sum(nil)), err
}

func (p *Project) addRendered(plan *Plan, keys asset, name string, taken names) []trial {
	src, ok := p.top().expand(keys.Render)
	if !ok {
		return nil
	}
	src = strings.ReplaceAll(src, `\`, "/")
	file := p.path(p.Dir, src)
	if name == "" && isDir(file) {
		p.problems.Add(keys.At, `an asset that renders a folder needs a "name"`)
		return nil
	}
	files, err := render.Read(file, src)
	if errors.Is(err, fs.ErrNotExist) {
		p.fileProblem(keys.Render.At, "there is nothing to render in %s%s", src, siblingHint(file, src))
		return nil
	}
	if err == nil {
		files, err = p.shippedTree(files, src, keys.Ignored)
	}
	if err != nil {
		p.fileProblem(keys.Render.At, "%v", err)
		return nil
	}
	name = cmp.Or(name, strings.TrimSuffix(path.Base(src), ".tmpl"))
	if !taken.takeTopFile(name, keys.owner(src), keys.At) {
		return nil
	}
	recipes := &plan.Release.Templates
	recipes.Assets = append(recipes.Assets, record.AssetSpec{Name: name, Source: plan.giveSource(files)})
	return []trial{func(sketch *record.Release) {
		out, err := render.Lasting(sketch).Tree(files)
		if err != nil {
			p.fileProblem(keys.At, "the asset %s: %v", name, err)
		} else if left := render.Unresolved(out); left != "" {
			p.warn(keys.At, "in the asset %s, %s is left as it is", name, left)
		}
		if to := sketch.Downloads; to.Page && p.settings.Forge.Draft.On && bytes.Contains(out, []byte(to.URL)) {
			p.warn(keys.At, "the URLs in the asset %s work only once a person has published the draft", name)
		}
	}}
}
