package helmcheck

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/viaduct-build/viaduct/internal/sys/suggest"
)

// validate checks the values of a chart and of its subcharts.
func (in *instance) validate(all values) error {
	if err := in.validateOwn(all); err != nil {
		return err
	}
	for _, child := range in.children {
		own := tableIn(all, child.name)
		written, isWritten := in.defaults[child.name]
		isNull := isWritten && written == nil // as when all its keys are commented out
		if own == nil || isNull && child.dependency != nil {
			const noMap = "%s: %s must be a map, since it holds the values of that subchart"
			return fmt.Errorf(noMap, path.Join(in.dir, "values.yaml"), child.name)
		}
		if err := child.validate(own); err != nil {
			return err
		}
	}
	return nil
}

func (in *instance) validateOwn(own values) error {
	if in.Schema == nil {
		return nil
	}
	file := path.Join(in.dir, "values.schema.json")
	schema, err := compileLocal(in.Schema)
	if errors.Is(err, errRemote) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s is no valid schema: %w", file, err)
	}
	// Whether a null counts as a value depends on the version of Helm, and on where the null is.
	err = schema.Validate(withoutNulls(own))
	if err == nil || schema.Validate(own) == nil {
		return nil
	}
	_, causes, _ := strings.Cut(err.Error(), "\n")
	causes = strings.Join(suggest.Few(strings.Split(causes, "\n")), "\n  ")
	return fmt.Errorf("the values break %s:\n  %s", file, causes)
}

// errRemote is for a schema that refers to a URL. A check must not depend on the network.
var errRemote = errors.New("it refers to another schema")

var (
	remoteRef = regexp.MustCompile(`"\$ref"(\s*:\s*"(?:https?|urn):)`)
	// With these keywords, a part that accepts more values can make the whole schema accept fewer.
	negation = regexp.MustCompile(`"(not|oneOf|if|maxContains|unevaluated\w+)"\s*:`)
)

// compileLocal leaves out the parts of a schema that lie at a URL, unless the rest might then refuse good values.
func compileLocal(text []byte) (*jsonschema.Schema, error) {
	schema, err := compile(text)
	if errors.Is(err, errRemote) && !negation.Match(text) {
		return compile(remoteRef.ReplaceAll(text, []byte(`"$$comment"$1`)))
	}
	return schema, err
}

func compile(text []byte) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	const address = "file:///values.schema.json"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // which loads nothing
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(address)
	missing, isMissing := errors.AsType[*jsonschema.LoadURLError](err)
	switch {
	case isMissing && strings.HasPrefix(missing.URL, "file:"):
		return nil, fmt.Errorf("it refers to %s, and Helm reads no second file of a chart as a schema", missing.URL)
	case isMissing:
		return nil, errRemote
	}
	return schema, err
}
