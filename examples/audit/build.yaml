# run.sh publishes this one program under several names.
platforms: "{{.Env.PLATFORMS}}"
components:
  - name: service
    image: {repository: "{{.Env.NAME}}"}
