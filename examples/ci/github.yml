# Copy to .github/workflows/. Commit the checker too:
#     mkdir -p ci && hwcheck pack -o ci/hwcheck
name: Fit for measuring
on: [push, pull_request]
permissions:
  contents: read
jobs:
  image:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag candidate .
      - run: python3 ci/hwcheck --image candidate --engine docker -o hwcheck.xml -o hwcheck.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: hwcheck
          path: hwcheck.*
