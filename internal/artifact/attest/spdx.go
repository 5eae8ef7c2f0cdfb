package attest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/uuid"
	"github.com/spdx/tools-golang/spdx/v2/common"
	spdx "github.com/spdx/tools-golang/spdx/v2/v2_3"
)

// spdx writes the document with the commit's time, and derives its namespace from its content.
func (b *SBOM) spdx(signer Signer) ([]byte, error) {
	doc := spdx.Document{
		SPDXVersion:    spdx.Version,
		DataLicense:    spdx.DataLicense,
		SPDXIdentifier: "DOCUMENT",
		DocumentName:   b.root.Name,
		CreationInfo: &spdx.CreationInfo{
			Creators: []common.Creator{{CreatorType: "Tool", Creator: "viaduct"}},
			Created:  b.date.UTC().Format(time.RFC3339),
		},
	}
	components := slices.Concat([]cdx.Component{b.root}, b.components)
	ids := map[string]common.ElementID{}
	for i, c := range components {
		ids[c.BOMRef] = common.ElementID(fmt.Sprint("Package-", i))
		doc.Packages = append(doc.Packages, spdxPackage(c, ids[c.BOMRef]))
	}
	relate := func(a common.ElementID, how string, b common.ElementID) {
		from, to := common.DocElementID{ElementRefID: a}, common.DocElementID{ElementRefID: b}
		doc.Relationships = append(doc.Relationships, &spdx.Relationship{RefA: from, Relationship: how, RefB: to})
	}
	relate(doc.SPDXIdentifier, common.TypeRelationshipDescribe, ids[rootRef])
	for _, c := range components {
		for _, needed := range b.needs[c.BOMRef] {
			relate(ids[c.BOMRef], common.TypeRelationshipContains, ids[needed])
		}
	}
	if root := doc.Packages[0]; signer != (Signer{}) {
		by := &spdx.PackageExternalReference{Category: common.CategoryOther, RefType: signer.Key, Locator: signer.ID}
		root.PackageExternalReferences = append(root.PackageExternalReferences, by)
	}
	unnamed, err := json.Marshal(doc)
	if err != nil {
		return nil, err
	}
	doc.DocumentNamespace = uuid.NewSHA1(uuid.NameSpaceURL, unnamed).URN()
	return json.Marshal(doc)
}

func spdxPackage(c cdx.Component, id common.ElementID) *spdx.Package {
	p := &spdx.Package{
		PackageName:               c.Name,
		PackageSPDXIdentifier:     id,
		PackageVersion:            c.Version,
		PackageDownloadLocation:   "NOASSERTION",
		PrimaryPackagePurpose:     strings.ToUpper(string(c.Type)), // the three types that we use have the same names
		IsFilesAnalyzedTagPresent: true,
	}
	if c.Hashes != nil {
		p.PackageChecksums = []common.Checksum{{Algorithm: common.SHA256, Value: (*c.Hashes)[0].Value}}
	}
	if c.PackageURL != "" {
		p.PackageExternalReferences = []*spdx.PackageExternalReference{
			{Category: common.CategoryPackageManager, RefType: common.TypePackageManagerPURL, Locator: c.PackageURL},
		}
	}
	return p
}
