# cgo with no C compiler on the host. TOOLCHAIN names an image that has Go, gcc and
# aarch64-linux-gnu-gcc, such as golang with Debian's gcc-aarch64-linux-gnu added.
components:
  - name: sum
    go:
      cgo: true
      ldflags: [-s, -w, "-extldflags -static"]
      builder: {image: "{{.Env.TOOLCHAIN}}"}
    smoke: {expect: C says 42}
    overrides:
      - platforms: [linux/arm64]
        go: {env: {CC: aarch64-linux-gnu-gcc}}
