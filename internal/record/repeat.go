package record

import "slices"

// Repeating returns the spec of a second build of a release. Charts and rendered assets name the release's registries,
// tags and download addresses, which may have come from flags or variables, so the spec takes those from the record.
func (s Spec) Repeating(r *Release) Spec {
	s.Registry = r.Registry
	s.Preview = r.Preview // the results of the user's commands are found by it
	s.Places = Places{localDownloads: r.Downloads}
	for _, there := range r.InExtraRegistries() {
		s.ExtraRegistries = append(s.ExtraRegistries, there.Registry)
	}
	s.Components = slices.Clone(s.Components)
	for i, c := range s.Components {
		if j := slices.IndexFunc(r.Components, func(was Component) bool { return was.Name == c.Name }); j >= 0 {
			s.Components[i].Tags = r.Components[j].Tags
		}
	}
	if s.Payload != nil && r.Payload != nil {
		s.Payload = new(*s.Payload)
		s.Payload.Tags = r.Payload.Tags
	}
	return s
}
