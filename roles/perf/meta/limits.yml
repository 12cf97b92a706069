hwcheck_perf_packages: {form: word}
