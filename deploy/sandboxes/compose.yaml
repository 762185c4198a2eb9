# Lets workers open pickles. Add it to the usual file, as docs/operations.md shows.
x-settings: &settings
  PARIBUS_PICKLE_TENANTS: ${PARIBUS_PICKLE_TENANTS:?set it to the tenants whose pickles may run}

x-worker: &worker
  environment:
    <<: *settings
    PARIBUS_RUNTIME_DIR: /runtimes
  # Docker's defaults forbid the user namespaces and the /proc that bubblewrap makes.
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
  pids_limit: 1024
  volumes: ["runtimes:/runtimes"]

services:
  gateway:
    environment: *settings
  worker: *worker
  quick-worker: *worker

volumes:
  runtimes: {}
