# Add to .gitlab-ci.yml. Commit the checker too:
#     mkdir -p ci && hwcheck pack -o ci/hwcheck
# The job runs inside the image, so it needs no container engine.
fit-for-measuring:
  stage: test
  image:
    name: $CI_REGISTRY_IMAGE:$CI_COMMIT_SHA
    entrypoint: [""]
  script:
    - sh ci/hwcheck --image self -o hwcheck.xml -o hwcheck.json
  artifacts:
    when: always
    paths: [hwcheck.json]
    reports:
      junit: hwcheck.xml
