hwcheck_pcp_events: {form: event}
hwcheck_pcp_metrics: {form: event}
hwcheck_pcp_workers: {form: word}
hwcheck_pcp_collectors: {form: host}
hwcheck_pcp_stop_services: {form: word}
