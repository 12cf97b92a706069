hwcheck_verify_user: {form: account}
