//! What BigQuery's errors mean, and what to do about each. The status alone misleads: rate limits come as 403 and
//! write conflicts as 400.

use serde_json::Value as Json;
use tailrace_sdk::http::Response;
use tailrace_sdk::sql::WOULD_LOSE;
use tailrace_sdk::{Error, ErrorKind};

use crate::api::text;
use crate::config::Config;

/// Words by which a passing fault is known when its reason says that it is permanent.
const PASSING: [&str; 3] = ["concurrent update", "dml statements outstanding", "matched no files"];

pub fn of_response(config: &Config, response: &Response) -> Error {
    let by_status = response.error();
    let body: Json = serde_json::from_slice(&response.body).unwrap_or_default();
    match body["error"]["message"].as_str() {
        Some(message) => {
            let error = classify(config, text(&body["error"]["errors"][0]["reason"]), message, by_status.kind);
            Error { retry_after_ms: by_status.retry_after_ms, ..error }
        }
        None => by_status,
    }
}

/// The error of a job that ended with this `errorResult`.
pub fn of_job(config: &Config, result: &Json) -> Error {
    let (reason, message) = (text(&result["reason"]), text(&result["message"]));
    if let Some((_, rest)) = message.split_once(WOULD_LOSE) {
        let count: String = rest.chars().take_while(char::is_ascii_digit).collect();
        return Error::new(ErrorKind::Data, format!("{WOULD_LOSE}{count}"));
    }
    let otherwise = match reason {
        // A table went between preparing it and using it; the next try finds out which.
        "notFound" => ErrorKind::Retry,
        "invalid" => ErrorKind::Data,
        _ => ErrorKind::Config,
    };
    classify(config, reason, message, otherwise)
}

pub fn no_dataset(config: &Config, kind: ErrorKind) -> Error {
    let (dataset, account) = (config.dataset_address(), &config.service_account.client_email);
    Error::new(kind, format!("the dataset {dataset} does not exist or is not accessible")).remedy(format!(
        "Tailrace never creates a dataset. Check `dataset` (letter case counts) and `project`, create the dataset if \
         need be, and share it with {account} as BigQuery Data Editor."
    ))
}

fn classify(config: &Config, reason: &str, message: &str, otherwise: ErrorKind) -> Error {
    let account = &config.service_account.client_email;
    let lower = message.to_ascii_lowercase();
    let error = |kind| Error::new(kind, format!("BigQuery: {message}"));
    match reason {
        _ if lower.contains("vpc service controls") || lower.contains("vpcservicecontrols") => {
            error(ErrorKind::Permission).remedy(
                "A VPC Service Controls perimeter refuses this machine. Add its egress IP to the perimeter's access \
                 policy. For a fixed IP, send requests through `proxy` under [network].",
            )
        }
        "backendError"
        | "internalError"
        | "rateLimitExceeded"
        | "jobBackendError"
        | "jobInternalError"
        | "jobRateLimitExceeded" => error(ErrorKind::Retry),
        "quotaExceeded" => error(ErrorKind::Quota)
            .remedy("Nothing is lost: the rows go once the quota has refilled. If this recurs, run less often."),
        "stopped" => error(ErrorKind::Retry).remedy("Someone cancelled the job. It changed nothing."),
        "accessDenied" if lower.contains("bigquery.jobs.create") => error(ErrorKind::Permission).remedy(format!(
            "Grant {account} the BigQuery Job User role (roles/bigquery.jobUser) on the project {}.",
            config.job_project()
        )),
        "accessDenied" => error(ErrorKind::Permission).remedy(format!(
            "Share the dataset {} with {account} as BigQuery Data Editor (roles/bigquery.dataEditor).",
            config.dataset_address()
        )),
        "billingNotEnabled" => {
            error(ErrorKind::Permission).remedy(format!("Enable billing for the project {}.", config.job_project()))
        }
        _ if PASSING.iter().any(|words| lower.contains(words)) => error(ErrorKind::Retry),
        _ if otherwise == ErrorKind::Credentials => error(otherwise)
            .remedy(format!("Check that {account} is enabled and its key not deleted, or make a new key.")),
        _ => error(otherwise),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_reason_and_words_decide_before_the_status() {
        let account = json!({"project_id": "p", "client_email": "e", "token_uri": ""});
        let config: Config = serde_json::from_value(json!({"dataset": "d", "service_account": account})).unwrap();
        let conflict = "Could not serialize access to table t due to concurrent update";
        let queue = "Resources exceeded during query execution: Too many DML statements outstanding against table t";
        for (status, reason, message, kind) in [
            (403, "rateLimitExceeded", "", ErrorKind::Retry),
            (403, "quotaExceeded", "", ErrorKind::Quota),
            (403, "accessDenied", "", ErrorKind::Permission),
            (403, "blocked", "", ErrorKind::Permission),
            (400, "jobBackendError", "", ErrorKind::Retry),
            (400, "invalidQuery", conflict, ErrorKind::Retry),
            (400, "resourcesExceeded", queue, ErrorKind::Retry),
            (400, "resourcesExceeded", "out of memory", ErrorKind::Config),
            (400, "invalidQuery", "Syntax error", ErrorKind::Config),
            (401, "authError", "", ErrorKind::Credentials),
            (503, "", "", ErrorKind::Retry),
        ] {
            let body = json!({"error": {"message": message, "errors": [{"reason": reason}]}}).to_string().into();
            let error = of_response(&config, &Response { status, headers: Vec::new(), body });
            assert_eq!(error.kind, kind, "{status} {reason} {message}");
        }
    }
}
