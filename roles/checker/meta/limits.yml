hwcheck_checker_file: {controller_file: true}
