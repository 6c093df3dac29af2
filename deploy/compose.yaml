# OSRM on any extract, with the job beside it. See docs/install.md.
#   EXTRACT=$PWD/city.osm.pbf DATA=$PWD/data docker compose --file deploy/compose.yaml run --rm job
name: osrm-distance

x-container: &container
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

services:
  osrm:
    <<: *container
    # Prepares the extract for each vehicle, unless the volume holds its map already.
    command: [serve-extract, /extract.osm.pbf, /map]
    environment:
      OSRM_PROFILE: ${OSRM_PROFILE:-}
    volumes:
      - type: bind
        source: ${EXTRACT:?set it to the full path of an .osm.pbf file}
        target: /extract.osm.pbf
        read_only: true
        bind: { create_host_path: false }
      - map:/map
    ports: ["127.0.0.1:${OSRM_PORT:-5000}:5000"]
    healthcheck:
      # OSRM listens only once its map is loaded. Preparing a country takes hours.
      test: [CMD, curl, --silent, --output, /dev/null, "http://127.0.0.1:5000"]
      interval: 5s
      start_period: 12h

  job:
    <<: *container
    command: [run]
    depends_on:
      osrm: { condition: service_healthy }
    # The owner of DATA, who should own the results too.
    user: ${DATA_OWNER:-1000:1000}
    working_dir: /data
    volumes:
      - type: bind
        source: ${DATA:?set it to the full path of the folder that holds input/}
        target: /data
        bind: { create_host_path: false }
    environment:
      OSRM_DISTANCE_OSRM_URL: http://osrm:5000
      OSRM_DISTANCE_OSRM_PROFILE: ${OSRM_PROFILE:-}
      OSRM_DISTANCE_OSRM_SERVED_PROFILES: "[${OSRM_PROFILE:-car}]"
      OSRM_DISTANCE_INPUT_URL: ${OSRM_DISTANCE_INPUT_URL:-input}
      OSRM_DISTANCE_OUTPUT_URL: ${OSRM_DISTANCE_OUTPUT_URL:-output}
      # Passed on from the shell, where it sets them.
      OSRM_DISTANCE_CONFIG:
      AWS_REGION:
      AWS_ENDPOINT_URL:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
    # The job saves its work within 20 s of SIGTERM.
    stop_grace_period: 30s

volumes:
  map:
