FROM busybox:1.37
RUN ["/bin/busybox", "mkdir", "-p", "/srv/www"]
COPY index.html /srv/www/
# Viaduct has cross-compiled this, so nothing is compiled under emulation.
COPY --from=binaries web /usr/local/bin/web
ENTRYPOINT ["/usr/local/bin/web"]
