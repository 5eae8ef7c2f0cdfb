package main

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const liveCluster = `{"apiVersion": "v1", "kind": "List", "items": [
	{
		"kind": "Node",
		"metadata": {"name": "a", "labels": {"kubernetes.io/arch": "amd64"}},
		"status": {"images": [{"names": ["example.com/cached:1"]}]}
	},
	{
		"kind": "Node",
		"metadata": {"name": "b"},
		"status": {"nodeInfo": {"architecture": "s390x", "operatingSystem": "linux"}}
	},
	{
		"kind": "Pod",
		"metadata": {
			"name": "web-5d-x",
			"namespace": "shop",
			"labels": {"pod-template-hash": "5d", "app.kubernetes.io/name": "a\"b|<i>\ud83d\ude00\n::error::x"},
			"ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d"}]
		},
		"spec": {"containers": [{"image": "example.com/both:1"}]}
	},
	{
		"kind": "Pod",
		"metadata": {
			"name": "web-5d-y",
			"namespace": "shop",
			"labels": {"pod-template-hash": "5d"},
			"ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d"}]
		},
		"spec": {"containers": [{"image": "example.com/both:1"}]}
	}
]}`

func TestAuditFormats(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.write(Files{"cluster.json": liveCluster})
	const service = `a"b\|\<i\>😀 ::error::x`
	const markdown = `| Service | Workload | Image | linux/amd64 | linux/s390x | Comment |
|---|---|---|---|---|---|
| ` + service + ` | shop/Deployment/web | example.com/both:1 | ✅ | ❌ | it offers linux/amd64, linux/arm64 |

- linux/amd64: 1 of 1 services supported
- linux/s390x: 0 of 1 services supported, 1 missing
`
	Equal(t, "markdown", s.audit(3, "cluster.json", "--format=markdown").stdout, markdown)
	const workload = `service="a\"b|<i>😀\n: :error::x",workload="shop/Deployment/web"`
	Contains(t, s.audit(3, "cluster.json", "--format=prometheus").stdout,
		`viaduct_workload_supported{`+workload+`,platform="linux/s390x",verdict="missing"} 0`+"\n",
		`viaduct_nodes{os="linux",arch="amd64"} 1`,
		"viaduct_cluster_mixed 1\n",
	)
	Lacks(t, s.audit(3, "cluster.json").stdout, "\n::error")

	s.write(Files{
		"accepted.yaml": `- {image: 'example.com/b*', platform: linux/s390x, reason: being retired}
- {workload: gone, reason: old}`,
		"bad.yaml": "- {image: x}",
	})
	out := s.audit(0, "cluster.json", "--ignore", "accepted.yaml")
	Contains(t, out.stdout+out.stderr, "accepted: being retired", "accepted.yaml:2 accepts a gap that is not there")
	out = s.audit(2, "cluster.json", "--ignore", "bad.yaml")
	Contains(t, out.stderr, `bad.yaml:1: an accepted gap needs a "reason"`)
}
