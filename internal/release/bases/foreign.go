package bases

import (
	"fmt"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/platforms"
)

// foreignFiles checks the architecture of the files that one image takes from outside the project. Package config has
// already checked the project's own files.
type foreignFiles struct {
	platform platforms.Platform
	labels   map[string]string // the image's labels, to which admit adds
}

// admit refuses an executable that was built for another platform. If the entry in build.yaml allows foreign code,
// admit accepts the executable and declares it in a label.
func (f foreignFiles) admit(code platforms.Code, name, dst string, item config.Placement) error {
	if !code.IsForeign(f.platform) {
		return nil
	}
	if !item.Foreign {
		return fmt.Errorf("%s is %s code, and this image is for %s\n  %s", name, code, f.platform, config.ForeignCure)
	}
	f.labels[record.LabelForeign+dst] = code.String()
	return nil
}
